"""The learning algorithms. Training imports TensorFlow; deciding with a model does not."""
