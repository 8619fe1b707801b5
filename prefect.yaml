# For a Prefect work pool of type `process`; `tapereader serve` needs none of this.
# From the study's folder: prefect deploy --all --pool YOUR_POOL
# Prefect does not read `schedule` in params.yaml, so set the times here.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $PWD }}"

deployments:
  - name: tapereader
    entrypoint: tapereader.flows.prefect_flows.refresh
    parameters:
      study: "{{ $PWD }}"
    schedules:
      - cron: "30 18 * * 1-5"
        timezone: America/New_York

  - name: tapereader
    entrypoint: tapereader.flows.prefect_flows.rerun
    parameters:
      study: "{{ $PWD }}"
