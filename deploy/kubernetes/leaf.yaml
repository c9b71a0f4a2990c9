# One pool in three shards. The replicas, --shard and --shard-peers must agree.
apiVersion: v1
kind: Service
metadata:
  name: leaf
spec:
  clusterIP: None
  # Peers must find each other before they are ready.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: leaf}
  ports:
    - {name: grpc, port: 9632}
    - {name: http, port: 9633}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: leaf
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: leaf}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: leaf
spec:
  serviceName: leaf
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: leaf}
  template:
    metadata:
      labels: {app.kubernetes.io/name: leaf}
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
            matchLabels: {app.kubernetes.io/name: leaf}
      containers:
        - name: leaf
          image: supercollector
          args:
            - leaf
            - --pool=big
            - --shard=$(SHARD)/3
            - --shard-peers=leaf-0.leaf:9632,leaf-1.leaf:9632,leaf-2.leaf:9632
            - --upstream=supercollector-0.supercollector:9630,supercollector-1.supercollector:9630
            - --condor-listen=0.0.0.0:9618
            - --condor-key=/etc/supercollector/condor.key
            - --max-ad-memory=1GiB
            - --listen=0.0.0.0:9632
            - --http=0.0.0.0:9633
            - --tls-cert=/etc/supercollector/tls.crt
            - --http-token=/etc/supercollector/http.token
            - --log-format=json
          env:
            - name: SHARD
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}
          ports:
            - {name: grpc, containerPort: 9632}
            - {name: http, containerPort: 9633}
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
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: credentials, mountPath: /etc/supercollector, readOnly: true}
            - {name: state, mountPath: /var/lib/supercollector}
      volumes:
        - name: credentials
          secret: {secretName: leaf, defaultMode: 288}
  # For the ads, the journal and the changes, so that a pod goes on where it was.
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 4Gi}
---
# Where the pool's collector forwards its ads. Any shard takes any.
apiVersion: v1
kind: Service
metadata:
  name: leaf-condor
spec:
  type: LoadBalancer
  selector: {app.kubernetes.io/name: leaf}
  ports:
    - {name: condor, port: 9618}
