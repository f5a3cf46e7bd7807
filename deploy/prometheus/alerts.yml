# All the workers of a queue report the same gauges for it, so the rules take their max and never their sum.
groups:
  - name: fftq
    rules:
      - alert: FftqNoWorkers
        expr: absent(fftq_device_ready == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker takes jobs. Run `fftq doctor` on a worker's machine.

      # Under compose a dead worker leaves DNS, so its series ends and never shows 0. The rest of the rule finds such
      # a worker for an hour, if fewer are up than before: one that came back at another address is not down.
      - alert: FftqWorkerDown
        expr: >-
          up{job="fftq"} == 0
          or (
            (max_over_time(up{job="fftq", discovery="dns"}[1h]) unless up)
            and on ()
            (sum(up{job="fftq"}) or vector(0)) < max_over_time(sum(up{job="fftq"})[1h:1m])
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: FftqDeviceNotReady
        expr: fftq_device_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} takes no jobs. The worker's log says why."

      - alert: FftqDeviceRestarting
        expr: increase(fftq_restarts_total[30m]) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} keeps restarting."

      # The other error codes are mistakes of producers. increase() does not see the first error
      # of a new series, so the second line matches series that did not exist 15 minutes ago.
      - alert: FftqJobsFailing
        expr: >-
          increase(fftq_errors_total{code=~"device_error|poisoned"}[15m]) > 0
          or (fftq_errors_total{code=~"device_error|poisoned"} > 0 unless fftq_errors_total offset 15m)
        labels: {severity: warning}
        annotations:
          summary: "Jobs fail as {{ $labels.code }} on {{ $labels.device }} of {{ $labels.instance }}."

      # An array with a NaN in its input is flagged too, so a few flagged arrays are normal.
      - alert: FftqArraysFlagged
        expr: rate(fftq_flagged_arrays_total[15m]) / rate(fftq_arrays_total[15m]) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} flags over 1% of arrays. If no other device does, suspect it."

      # A display driver resets its GPU when a launch takes about 2 s.
      - alert: FftqLaunchesSlow
        expr: histogram_quantile(0.99, rate(fftq_launch_seconds_bucket{device=~"gpu.+"}[15m])) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Launches on {{ $labels.device }} of {{ $labels.instance }} take over 1 s."

      # fftq_jobs_total has no queue label, so this checks whether any worker of the queue has finished any job.
      - alert: FftqQueueStalled
        expr: >-
          max by (queue) (fftq_queue_jobs) > 0
          unless on (queue) (fftq_queue_jobs and on (instance) (rate(fftq_jobs_total[5m]) > 0))
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Queue {{ $labels.queue }} has jobs, and its workers finish none."

      - alert: FftqDiskFailed
        expr: min by (queue) (fftq_queue_writable) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Queue {{ $labels.queue }} stores nothing, most likely because a disk is full. See `fftq status`."

      - alert: FftqStreamFull
        expr: max by (queue, stream) (fftq_stream_fullness_ratio) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.stream }} of queue {{ $labels.queue }} fill over 90% of their stream. See `fftq status`."
