# For a Prefect work pool of type `process`; `tapereader serve` needs none of this.
# Name your pool below, then run `prefect deploy --all` in the study's folder.
# Prefect does not read `schedule` in params.yaml, so set the times here.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $PWD }}"

deployments:
  - name: tapereader
    entrypoint: tapereader.flows.prefect_flows.refresh
    work_pool:
      name: tapereader
    parameters:
      study: "{{ $PWD }}"
    schedules:
      - cron: "30 18 * * 1-5"
        timezone: America/New_York

  - name: tapereader
    entrypoint: tapereader.flows.prefect_flows.rerun
    work_pool:
      name: tapereader
    parameters:
      study: "{{ $PWD }}"
