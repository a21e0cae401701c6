# A Databricks bundle for the nightly job on serverless. Copy it to the top of the checkout, then:
#   databricks bundle deploy
bundle:
  name: spark-lax

variables:
  source:
    default: main.labelling.votes
  published:
    default: main.labelling.labels
  volume:
    default: /Volumes/main/labelling/spark_lax

artifacts:
  wheel:
    type: whl
    path: .
    # Without a new version, a redeployed job keeps the wheel that it has installed.
    dynamic_version: true
    build: python -m pip wheel --no-deps --wheel-dir dist .

resources:
  jobs:
    nightly_labels:
      name: spark-lax nightly labels
      max_concurrent_runs: 1
      schedule:
        quartz_cron_expression: 0 0 3 * * ?
        timezone_id: UTC
      environments:
        - environment_key: default
          spec:
            environment_version: "3"
            dependencies:
              - ./dist/*.whl
      tasks:
        - task_key: update
          environment_key: default
          max_retries: 2
          spark_python_task:
            python_file: ./jobs/nightly.py
            parameters:
              - ${var.source}
              - --store=${var.volume}/store
              - --scratch=${var.volume}/scratch
              - --batch-id={{job.start_time.iso_date}}
              - --time-col=voted_at
              - --overlap=2 days
              - --publish=${var.published}

targets:
  prod:
    default: true
