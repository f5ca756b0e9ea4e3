{{- if .Values.init.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "memsluice.metadata" (list . "init") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels:
        {{- include "memsluice.labels" (list . "init") | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "memsluice.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: init
          {{- include "memsluice.container" . | nindent 10 }}
          args: [init]
          env:
            {{- include "memsluice.env" . | nindent 12 }}
          resources: {{ toJson .Values.init.resources }}
{{- end }}
