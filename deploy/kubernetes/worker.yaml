apiVersion: apps/v1
kind: Deployment
metadata:
  name: fftq-worker
spec:
  # `replicas` is left out, because each `kubectl apply` would otherwise undo KEDA's scaling.
  selector:
    matchLabels: {app.kubernetes.io/name: fftq-worker}
  strategy:
    # There may be no spare GPU for a new pod until an old one has gone.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: fftq-worker}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      # This is longer than the drain timeout, so that a worker can return its unfinished jobs to the queue.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      # A Service named fftq would otherwise set FFTQ_… variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: worker
          image: fftq
          args: [worker]
          env:
            - name: FFTQ_SERVER
              value: "tls://nats-0.nats.fftq.svc.cluster.local:4222,\
                tls://nats-1.nats.fftq.svc.cluster.local:4222,\
                tls://nats-2.nats.fftq.svc.cluster.local:4222"
            - {name: FFTQ_TLS_CA, value: /etc/fftq/tls/ca.crt}
            - {name: FFTQ_USER, value: worker}
            - name: FFTQ_PASSWORD
              valueFrom:
                secretKeyRef: {name: nats-passwords, key: NATS_WORKER_PASSWORD}
            - {name: FFTQ_INBOX_PREFIX, value: _INBOX_worker}
            - {name: FFTQ_QUEUE, value: "alice,bob"}
            - {name: FFTQ_REPLICAS, value: "3"}
            - {name: FFTQ_BLOB_BYTES, value: 2560MiB}
            # With auto, a worker whose GPU is missing would carry on slowly on the CPU. It should stop.
            - {name: FFTQ_ENGINE, value: cuda}
            # This is a little under the limit below. It leaves about 8 GiB for jobs, which is enough for an array of 512 MiB.
            - {name: FFTQ_MEMORY, value: 15GiB}
            - {name: FFTQ_DRAIN_TIMEOUT, value: 30s}
            - {name: FFTQ_HTTP, value: ":8080"}
            # Producers dial the pod's own address. One that cannot reach it sends its samples through NATS.
            - {name: FFTQ_DIRECT, value: ":4230"}
          ports:
            - {name: http, containerPort: 8080}
            - {name: direct, containerPort: 4230}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 3
          # /readyz also fails while the NATS server is down, which restarting the worker would not fix.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 3
            failureThreshold: 6
          resources:
            requests: {cpu: "2", memory: 16Gi, nvidia.com/gpu: 1}
            limits: {memory: 16Gi, nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: ca, mountPath: /etc/fftq/tls, readOnly: true}
            # The driver caches its compiled kernels in this folder.
            - {name: home, mountPath: /home/fftq}
      volumes:
        - name: ca
          secret:
            secretName: nats-tls
            # Mount only the CA's certificate: a worker must not see the server's key.
            items: [{key: ca.crt, path: ca.crt}]
        - name: home
          emptyDir: {}
