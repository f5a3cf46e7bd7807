apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  # Routes, clients and KEDA all address a server by its pod's name.
  clusterIP: None
  # The servers must be able to find each other before they are ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: nats}
  ports:
    - {name: client, port: 4222}
    - {name: route, port: 6222}
    - {name: monitor, port: 8222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  serviceName: nats
  replicas: 3
  # If the pods started one at a time, the first would wait for a quorum for ever.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: nats}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nats}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: nats}
      containers:
        - name: nats
          image: nats:2.15-alpine
          args: [--config, /etc/fftq/nats/cluster.conf]
          envFrom:
            - secretRef: {name: nats-passwords}
          env:
            - name: NATS_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: NATS_HTTP, value: "0.0.0.0:8222"}
            - {name: NATS_ROUTE_LISTEN, value: "0.0.0.0:6222"}
            - name: NATS_ROUTES
              value: >-
                ["nats://route:$(NATS_ROUTE_PASSWORD)@nats-0.nats.fftq.svc.cluster.local:6222",
                "nats://route:$(NATS_ROUTE_PASSWORD)@nats-1.nats.fftq.svc.cluster.local:6222",
                "nats://route:$(NATS_ROUTE_PASSWORD)@nats-2.nats.fftq.svc.cluster.local:6222"]
            - {name: NATS_TLS_CERT, value: /etc/fftq/tls/tls.crt}
            - {name: NATS_TLS_KEY, value: /etc/fftq/tls/tls.key}
            - {name: NATS_TLS_CA, value: /etc/fftq/tls/ca.crt}
          ports:
            - {name: client, containerPort: 4222}
            - {name: route, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          # Only this probe checks every stream. The others do not, since a restart would not restore a lost quorum.
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            timeoutSeconds: 5
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: "/healthz?js-server-only=true", port: monitor}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            timeoutSeconds: 5
            periodSeconds: 30
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/fftq/nats, readOnly: true}
            - {name: tls, mountPath: /etc/fftq/tls, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: nats}
        - name: tls
          secret: {secretName: nats-tls}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          # Each stream reserves its whole size, and JetStream uses at most three quarters of a disk.
          # This holds five queues of the sizes in worker.yaml, which deploy/check verifies.
          requests: {storage: 40Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: nats}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nats
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: nats}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: client}]
    - ports: [{port: route}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: nats}
    # The monitoring port asks for no password.
    - ports: [{port: monitor}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: keda}
