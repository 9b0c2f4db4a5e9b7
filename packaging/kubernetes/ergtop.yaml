# One `ergtop serve` on each GPU node. docs/deploy.md says how to make the image and the Secret.
apiVersion: v1
kind: Namespace
metadata:
  name: ergtop
  labels:
    pod-security.kubernetes.io/enforce: privileged # no other level allows hostPID
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ergtop
  namespace: ergtop
  labels:
    app.kubernetes.io/name: ergtop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ergtop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ergtop
    spec:
      hostPID: true # or the driver lists none of the other pods' processes
      hostNetwork: true # or every screen and report has the pod's name for the node's
      # For AMD and Intel GPUs, remove the class and select your own label.
      runtimeClassName: nvidia
      nodeSelector:
        nvidia.com/gpu.present: "true"
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: ergtop
          image: ergtop:latest # yours, built from packaging/Containerfile
          imagePullPolicy: Never # remove this once the name above has your registry in it
          args:
            - serve
            - --listen=0.0.0.0:5050
            - --token-file=/run/secrets/ergtop/token
            - --sysfs=/host/sys
          ports:
            - {name: http, containerPort: 5050}
          # /healthz needs no token. It fails when frames stop, not when a GPU does.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            periodSeconds: 30
            failureThreshold: 4
          # It asks for no nvidia.com/gpu, which would take one from the jobs.
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsUser: 0 # Kubernetes gives capabilities to no other user
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [DAC_READ_SEARCH, SYS_PTRACE]
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: token, mountPath: /run/secrets/ergtop, readOnly: true}
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: container-names, mountPath: /var/log/containers, readOnly: true}
      volumes:
        - name: token
          secret: {secretName: ergtop-token}
        - name: sys # the runtime masks RAPL in the container's own /sys
          hostPath: {path: /sys, type: Directory}
        - name: container-names # only its links' names are read; the logs are not mounted
          hostPath: {path: /var/log/containers, type: Directory}
