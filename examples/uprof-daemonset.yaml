# Watches a program of the host on every node.
#
# NOT RUN: no cluster has run this file. The tests run its command line, and nothing more.
#
# No image is published. Build one on Debian 12 that holds uprof and its libraries.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: uprof-watch
  namespace: monitoring
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: uprof-watch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: uprof-watch
    spec:
      # Threads outside uprof's pid namespace cannot be traced.
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
        kubernetes.io/arch: amd64
      containers:
        - name: uprof
          image: registry.example/uprof:0.1.0
          command:
            - uprof
            - watch
            - --binary=/host/usr/bin/redis-server
            - --function=call
            - --period=60s
            - --duration=5s
            - --jitter=50s
            - --budget=1
            - --keep=1440
            - --keep-size=1G
            - --output=/captures
            - --metrics-file=/textfile/redis.prom
          securityContext:
            # Kubernetes gives added capabilities only to root.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # Add SYS_ADMIN where 'uprof doctor' finds no uprobe_multi, as on Linux 6.1.
              add: [BPF, PERFMON, LEASE, SYS_NICE, SYS_PTRACE, DAC_READ_SEARCH]
            # A runtime's default profile may refuse bpf() and perf_event_open().
            seccompProfile:
              type: Unconfined
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
            # No CPU limit: a throttled uprof would be late in pausing a hot function.
            limits:
              memory: 1Gi
          volumeMounts:
            # The folder and not the file, so that an upgrade is seen.
            - name: programs
              mountPath: /host/usr/bin
              readOnly: true
            - name: captures
              mountPath: /captures
            - name: textfile
              mountPath: /textfile
      volumes:
        - name: programs
          hostPath:
            path: /usr/bin
            type: Directory
        - name: captures
          hostPath:
            path: /var/lib/uprof
            type: DirectoryOrCreate
        - name: textfile
          hostPath:
            path: /var/lib/prometheus/node-exporter
            type: DirectoryOrCreate
