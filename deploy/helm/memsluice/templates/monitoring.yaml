{{- if .Values.monitoring.enabled }}
{{- range $component := list "critic" "construct" "evolve" "api" }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "memsluice.metadata" (list $ $component) | nindent 2 }}
    {{- with $.Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  # Gives the job names that the alerts and dashboards use.
  jobLabel: app.kubernetes.io/component
  selector:
    matchLabels:
      {{- include "memsluice.selector" (list $ $component) | nindent 6 }}
  endpoints:
    - {port: http, path: /metrics, interval: {{ $.Values.monitoring.interval }}}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "memsluice.metadata" (list . "alerts") | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- /* Another team's job may also be called "api". */}}
  {{- .Files.Get "files/alerts.yml" | replace "up{" (printf "up{namespace=%q," .Release.Namespace) | nindent 2 }}
{{- end }}
{{- if .Values.dashboards.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "memsluice.metadata" (list . "dashboards") | nindent 2 }}
    {{- with .Values.dashboards.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  {{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
  memsluice-{{ base $path }}: {{ $.Files.Get $path | fromJson | toJson | quote }}
  {{- end }}
{{- end }}
