"""The page, figures and tables made from evaluation results."""
