# Two supercollectors, each with its own history. Every leaf reports to both.
apiVersion: v1
kind: Service
metadata:
  name: supercollector
spec:
  clusterIP: None
  # Peers must find each other before they are ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: supercollector}
  ports:
    - {name: grpc, port: 9630}
    - {name: http, port: 9631}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: supercollector
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: supercollector}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: supercollector
spec:
  serviceName: supercollector
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: supercollector}
  template:
    metadata:
      labels: {app.kubernetes.io/name: supercollector}
    spec:
      automountServiceAccountToken: false
      # The variables that it would set could pass for our own settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 9630
        fsGroup: 9630
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: supercollector}
      containers:
        - name: supercollector
          image: supercollector
          args:
            - serve
            - --expect-pool=big
            - --listen=0.0.0.0:9630
            - --http=0.0.0.0:9631
            - --tls-cert=/etc/supercollector/tls.crt
            - --http-token=/etc/supercollector/http.token
            - --log-format=json
          ports:
            - {name: grpc, containerPort: 9630}
            - {name: http, containerPort: 9631}
          startupProbe:
            httpGet: {path: /-/ready, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: credentials, mountPath: /etc/supercollector, readOnly: true}
            - {name: state, mountPath: /var/lib/supercollector}
      volumes:
        - name: credentials
          secret: {secretName: supercollector, defaultMode: 288}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
