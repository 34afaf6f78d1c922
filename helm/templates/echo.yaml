{{- if not .Values.diagnoseOnly }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-echo" "echo") | nindent 2 }}
spec:
  replicas: {{ .Values.echo.replicas }}
  selector:
    matchLabels:
      {{- include "flushpoint.selector" "echo" | nindent 6 }}
  template:
    metadata:
      {{- include "flushpoint.podMetadata" (list $ "echo" .Values.echo) | nindent 6 }}
    spec:
      {{- include "flushpoint.placement" (list $ .Values.echo) | nindent 6 }}
      # With both backends on one node, its loss would leave every node without a Service to probe.
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            {{- include "flushpoint.selector" "echo" | nindent 12 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 10
      containers:
      - name: echo
        {{- include "flushpoint.image" (list $ "agent") | nindent 8 }}
        {{- include "flushpoint.smallProgram" "Echo" | nindent 8 }}
        {{- include "flushpoint.unprivileged" . | nindent 8 }}
        resources: {{ toJson .Values.echo.resources }}
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        {{- range .Values.echo.extraEnv }}
        - {{ toJson . }}
        {{- end }}
        ports:
        - {name: http, containerPort: 8080}
        - {name: tcp-echo, containerPort: 7007}
        - {name: udp-echo, containerPort: 7007, protocol: UDP}
        # Only a startup probe: readiness that flapped would change the EndpointSlice, which can heal a flush.
        # It outlasts the longest fault.
        startupProbe:
          httpGet: {path: /, port: http}
          periodSeconds: 1
          failureThreshold: {{ add 60 (include "flushpoint.maxFaultSeconds" .) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-echo" "echo") | nindent 2 }}
    flushpoint.dev/echo: "true"
spec:
  type: {{ .Values.echo.serviceType }}
  ipFamilyPolicy: {{ .Values.echo.ipFamilyPolicy }}
  selector:
    {{- include "flushpoint.selector" "echo" | nindent 4 }}
  ports:
  - {name: http, port: 80, targetPort: http}
  - {name: tcp-echo, port: 7007, targetPort: tcp-echo}
  - {name: udp-echo, port: 7008, targetPort: udp-echo, protocol: UDP}
{{- /* Backends that are held to one node have nowhere to go, so a budget would block that node's drain. */}}
{{- if and .Values.echo.podDisruptionBudget.enabled (not (hasKey (.Values.echo.nodeSelector | default dict) "kubernetes.io/hostname")) }}
---
{{ include "flushpoint.budget" (list $ "echo" dict) }}
{{- end }}
{{- end }}
