apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: fftq-worker
spec:
  scaleTargetRef:
    name: fftq-worker
  # This cannot be 0, because workers create the streams that KEDA watches, and serve the metrics.
  minReplicaCount: 1
  maxReplicaCount: 4
  # The lag is the number of jobs that are waiting or running. A producer's unfinished jobs fill
  # at most a quarter of a stream, so a threshold in the hundreds might never be reached.
  triggers:
    - type: nats-jetstream
      name: alice
      metadata:
        natsServerMonitoringEndpoint: nats.fftq.svc.cluster.local:8222
        account: $G
        stream: FFT_JOBS_alice
        consumer: workers
        lagThreshold: "16"
    - type: nats-jetstream
      name: bob
      metadata:
        natsServerMonitoringEndpoint: nats.fftq.svc.cluster.local:8222
        account: $G
        stream: FFT_JOBS_bob
        consumer: workers
        lagThreshold: "16"
