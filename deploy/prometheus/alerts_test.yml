# Each test has one series that must raise the alert, and one that must not.
rule_files: [alerts.yml]

tests:
  - name: the last device goes, and then its worker
    interval: 1m
    input_series:
      - {series: 'fftq_device_ready{instance="a",device="gpu0"}', values: 1x9 0x14}
      - {series: 'fftq_device_ready{instance="b",device="gpu0"}', values: 0x4 1x14 0x4}
    alert_rule_test:
      - {eval_time: 19m, alertname: FftqNoWorkers}
      - {eval_time: 19m, alertname: FftqDeviceNotReady}
      - eval_time: 21m
        alertname: FftqDeviceNotReady
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: gpu0}
            exp_annotations: {summary: "gpu0 of a takes no jobs. The worker's log says why."}
      - eval_time: 26m
        alertname: FftqNoWorkers
        exp_alerts: &no-workers
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No worker takes jobs. Run `fftq doctor` on a worker's machine."}
      - {eval_time: 60m, alertname: FftqNoWorkers, exp_alerts: *no-workers}

  - name: a worker does not answer
    interval: 1m
    input_series:
      - {series: 'up{job="fftq",instance="a"}', values: 0x15}
      - {series: 'up{job="fftq",instance="b"}', values: 1x10 0x4}
      - {series: 'up{job="other",instance="c"}', values: 0x15}
    alert_rule_test:
      - eval_time: 15m
        alertname: FftqWorkerDown
        exp_alerts:
          - exp_labels: {severity: warning, job: fftq, instance: a}
            exp_annotations: {summary: a does not answer.}

  - name: under compose, a dead worker fails one scrape and then leaves DNS
    interval: 1m
    input_series:
      - {series: 'up{job="fftq",discovery="dns",instance="a"}', values: 1x9 0 stale}
      - {series: 'up{job="fftq",discovery="dns",instance="b"}', values: 1x29 stale}
    alert_rule_test:
      - {eval_time: 19m, alertname: FftqWorkerDown}
      - eval_time: 21m
        alertname: FftqWorkerDown
        exp_alerts:
          - &a-is-down
            exp_labels: {severity: warning, job: fftq, discovery: dns, instance: a}
            exp_annotations: {summary: a does not answer.}
      - eval_time: 41m
        alertname: FftqWorkerDown
        exp_alerts:
          - *a-is-down
          - exp_labels: {severity: warning, job: fftq, discovery: dns, instance: b}
            exp_annotations: {summary: b does not answer.}

  - name: a worker that comes back at another address is not down
    interval: 1m
    input_series:
      - {series: 'up{job="fftq",discovery="dns",instance="a"}', values: 1x9 0 stale}
      - {series: 'up{job="fftq",discovery="dns",instance="b"}', values: _x11 1x30}
    alert_rule_test:
      - {eval_time: 30m, alertname: FftqWorkerDown}

  - name: a pod that KEDA has removed is not down
    interval: 1m
    input_series:
      - {series: 'up{job="fftq",instance="a"}', values: 1x9 stale}
      - {series: 'up{job="fftq",instance="b"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 30m, alertname: FftqWorkerDown}

  - name: a disk that cannot be written is reported once for each queue
    interval: 1m
    input_series:
      - {series: 'fftq_queue_writable{instance="a",queue="alice"}', values: 1x2 0x5}
      - {series: 'fftq_queue_writable{instance="b",queue="alice"}', values: 1x2 0x5}
      - {series: 'fftq_queue_writable{instance="a",queue="bob"}', values: 1x8}
    alert_rule_test:
      - eval_time: 6m
        alertname: FftqDiskFailed
        exp_alerts:
          - exp_labels: {severity: critical, queue: alice}
            exp_annotations: {summary: "Queue alice stores nothing, most likely because a disk is full. See `fftq status`."}

  - name: three restarts, not two
    interval: 1m
    input_series:
      - {series: 'fftq_restarts_total{instance="a",device="gpu0"}', values: 0x20 1 2 3x10}
      - {series: 'fftq_restarts_total{instance="a",device="gpu1"}', values: 0x20 1 2x11}
    alert_rule_test:
      - eval_time: 30m
        alertname: FftqDeviceRestarting
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: gpu0}
            exp_annotations: {summary: gpu0 of a keeps restarting.}

  - name: the fleet's errors, the very first too, and not the producers'
    interval: 1m
    input_series:
      - {series: 'fftq_errors_total{instance="a",device="gpu0",code="device_error"}', values: 4x20 5x40}
      - {series: 'fftq_errors_total{instance="a",device="gpu0",code="poisoned"}', values: _x20 1x40}
      - {series: 'fftq_errors_total{instance="a",device="gpu0",code="bad_job"}', values: 0+5x60}
    alert_rule_test:
      - eval_time: 25m
        alertname: FftqJobsFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: gpu0, code: device_error}
            exp_annotations: {summary: Jobs fail as device_error on gpu0 of a.}
          - exp_labels: {severity: warning, instance: a, device: gpu0, code: poisoned}
            exp_annotations: {summary: Jobs fail as poisoned on gpu0 of a.}
      - {eval_time: 45m, alertname: FftqJobsFailing}

  - name: many flagged arrays
    interval: 1m
    input_series:
      - {series: 'fftq_arrays_total{instance="a",device="gpu0"}', values: 0+1000x30}
      - {series: 'fftq_flagged_arrays_total{instance="a",device="gpu0"}', values: 0+50x30}
      - {series: 'fftq_arrays_total{instance="a",device="gpu1"}', values: 0+1000x30}
      - {series: 'fftq_flagged_arrays_total{instance="a",device="gpu1"}', values: 0+1x30}
      - {series: 'fftq_arrays_total{instance="a",device="gpu2"}', values: 0x30}
      - {series: 'fftq_flagged_arrays_total{instance="a",device="gpu2"}', values: 0x30}
    alert_rule_test:
      - eval_time: 30m
        alertname: FftqArraysFlagged
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: gpu0}
            exp_annotations: {summary: "gpu0 of a flags over 1% of arrays. If no other device does, suspect it."}

  - name: slow launches matter only on a GPU
    interval: 1m
    input_series:
      - {series: 'fftq_launch_seconds_bucket{instance="a",device="gpu0",le="1"}', values: 0+90x20}
      - {series: 'fftq_launch_seconds_bucket{instance="a",device="gpu0",le="2"}', values: 0+100x20}
      - {series: 'fftq_launch_seconds_bucket{instance="a",device="gpu0",le="+Inf"}', values: 0+100x20}
      - {series: 'fftq_launch_seconds_bucket{instance="a",device="gpu1",le="1"}', values: 0+100x20}
      - {series: 'fftq_launch_seconds_bucket{instance="a",device="gpu1",le="2"}', values: 0+100x20}
      - {series: 'fftq_launch_seconds_bucket{instance="a",device="gpu1",le="+Inf"}', values: 0+100x20}
      - {series: 'fftq_launch_seconds_bucket{instance="b",device="cpu",le="2"}', values: 0x20}
      - {series: 'fftq_launch_seconds_bucket{instance="b",device="cpu",le="+Inf"}', values: 0+100x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: FftqLaunchesSlow
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: gpu0}
            exp_annotations: {summary: Launches on gpu0 of a take over 1 s.}

  - name: a stalled queue, beside a busy one and an empty one
    interval: 1m
    input_series:
      - {series: 'fftq_queue_jobs{instance="a",queue="alice"}', values: 7x20}
      - {series: 'fftq_queue_jobs{instance="a",queue="bob"}', values: 50x20}
      - {series: 'fftq_queue_jobs{instance="a",queue="carol"}', values: 0x20}
      - {series: 'fftq_jobs_total{instance="a",device="gpu0",outcome="ok"}', values: 9x20}
      - {series: 'fftq_queue_jobs{instance="b",queue="bob"}', values: 50x20}
      - {series: 'fftq_jobs_total{instance="b",device="gpu0",outcome="ok"}', values: 0+9x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: FftqQueueStalled
        exp_alerts:
          - exp_labels: {severity: critical, queue: alice}
            exp_annotations: {summary: "Queue alice has jobs, and its workers finish none."}

  - name: a full stream is reported once, however many workers see it
    interval: 1m
    input_series:
      - {series: 'fftq_stream_fullness_ratio{instance="a",queue="alice",stream="results"}', values: 0.95x15}
      - {series: 'fftq_stream_fullness_ratio{instance="b",queue="alice",stream="results"}', values: 0.95x15}
      - {series: 'fftq_stream_fullness_ratio{instance="a",queue="alice",stream="jobs"}', values: 0.5x15}
      - {series: 'fftq_stream_fullness_ratio{instance="b",queue="alice",stream="jobs"}', values: 0.5x15}
    alert_rule_test:
      - eval_time: 15m
        alertname: FftqStreamFull
        exp_alerts:
          - exp_labels: {severity: warning, queue: alice, stream: results}
            exp_annotations: {summary: "The results of queue alice fill over 90% of their stream. See `fftq status`."}
