# Eight workers drain one queue. See docs/fleet.md for the image and the secret.
apiVersion: batch/v1
kind: Job
metadata:
  name: git-ddx
spec:
  parallelism: 8
  completions: 8
  backoffLimit: 8
  ttlSecondsAfterFinished: 86400
  podFailurePolicy:
    rules:
      # A pod that is evicted or preempted has handed its work over, and is replaced.
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
      # A mistake in the arguments would be the same in every pod.
      - action: FailJob
        onExitCodes: {operator: In, values: [2]}
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: git-ddx-worker
          args: ["--jobs=2", "--max-cost=20", "--for=5h"]
          env:
            - {name: DDX_REPOSITORY, value: "https://git.example.com/team/project.git"}
            - {name: DDX_FORGE, value: gitlab} # or github or gitea, for pull requests
          envFrom:
            - secretRef: {name: git-ddx}
          resources:
            requests: {cpu: "1", memory: 2Gi, ephemeral-storage: 5Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: home, mountPath: /home/worker}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: home, emptyDir: {}}
