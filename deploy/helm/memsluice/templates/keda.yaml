{{- if .Values.keda.enabled }}
{{- $kafka := .Values.kafka }}
{{- $sasl := hasPrefix "SASL" $kafka.securityProtocol }}
{{- $mechanisms := dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512" }}
{{- $authenticates := or $sasl $kafka.caSecret }}
{{- range $stage, $topic := dict "critic" "turns" "construct" "construct" "evolve" "evolve" }}
{{- $values := index $.Values $stage }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "memsluice.metadata" (list $ $stage) | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "memsluice.name" $ }}-{{ $stage }}
  # Never none: an idle stage still has timed work, and reports the metrics that alerts need.
  minReplicaCount: {{ max 1 $values.replicas }}
  maxReplicaCount: {{ max 1 $values.replicas (min $values.maxReplicas $kafka.partitions) }}
  triggers:
    - type: kafka
      metadata:
        bootstrapServers: {{ $kafka.bootstrap | quote }}
        topic: {{ $.Values.prefix }}.{{ $topic }}
        consumerGroup: {{ $.Values.prefix }}-{{ $stage }}
        lagThreshold: {{ int $values.lagPerReplica | quote }}
        offsetResetPolicy: earliest
        # KEDA's default protocol version is older than Kafka 4 accepts.
        version: "2.8.0"
        sasl: {{ ternary (get $mechanisms $kafka.saslMechanism) "none" $sasl }}
        tls: {{ ternary "enable" "disable" (hasSuffix "SSL" $kafka.securityProtocol) }}
      {{- if $authenticates }}
      authenticationRef:
        name: {{ include "memsluice.name" $ }}-kafka
      {{- end }}
{{- end }}
{{- if $authenticates }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "memsluice.metadata" (list . "kafka") | nindent 2 }}
spec:
  secretTargetRef:
    {{- if $sasl }}
    - {parameter: username, name: {{ .Values.existingSecret | quote }}, key: MEMSLUICE_KAFKA_SASL_USERNAME}
    - {parameter: password, name: {{ .Values.existingSecret | quote }}, key: MEMSLUICE_KAFKA_SASL_PASSWORD}
    {{- end }}
    {{- with $kafka.caSecret }}
    - {parameter: ca, name: {{ . | quote }}, key: ca.crt}
    {{- end }}
{{- end }}
{{- end }}
