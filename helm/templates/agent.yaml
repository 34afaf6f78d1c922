apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-agent" "agent") | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "flushpoint.selector" "agent" | nindent 6 }}
  updateStrategy:
    {{- include "flushpoint.strategy" .Values.agent.updateStrategy | nindent 4 }}
  template:
    metadata:
      {{- include "flushpoint.podMetadata" (list $ "agent" .Values.agent) | nindent 6 }}
    spec:
      {{- include "flushpoint.nodePlacement" (list $ .Values.agent.tolerations) | nindent 6 }}
      serviceAccountName: flushpoint-agent
      # The rules and the conntrack table are those of the host's network. kube-proxy and the probe pod are found among
      # the host's processes.
      hostNetwork: true
      hostPID: true
      dnsPolicy: Default
      terminationGracePeriodSeconds: 30
      containers:
      - name: agent
        {{- include "flushpoint.image" (list $ "agent") | nindent 8 }}
        securityContext:
          {{- if .Values.diagnoseOnly }}
          # docs/threat-model.md says what each is for.
          capabilities:
            drop: [ALL]
            add: [NET_ADMIN, NET_RAW, SETPCAP, SETUID, SYS_ADMIN, SYS_CHROOT, SYS_PTRACE]
          seccompProfile: {type: RuntimeDefault}
          # The runtimes' default AppArmor and SELinux policies keep a container from other processes' namespaces.
          seLinuxOptions: {type: spc_t}
          appArmorProfile: {type: Unconfined}
          {{- else }}
          privileged: true
          {{- end }}
          runAsUser: 0
          readOnlyRootFilesystem: true
        resources: {{ toJson .Values.agent.resources }}
        env:
        - {name: FLUSHPOINT_NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        - {name: FLUSHPOINT_POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: FLUSHPOINT_WATCH, value: {{ .Values.watch.enabled | quote }}}
        - {name: FLUSHPOINT_REPAIR, value: {{ .Values.watch.repair | quote }}}
        - {name: FLUSHPOINT_PROBE, value: {{ include "flushpoint.probing" . | default "false" | quote }}}
        - {name: FLUSHPOINT_DNS_SERVICE, value: {{ .Values.dns.service | quote }}}
        - {name: FLUSHPOINT_CLUSTER_DOMAIN, value: {{ .Values.dns.clusterDomain | quote }}}
        - {name: FLUSHPOINT_PROBE_SERVICE, value: {{ .Values.watch.probeService | default (ternary "" (print .Release.Namespace "/flushpoint-echo") .Values.diagnoseOnly) | quote }}}
        - {name: FLUSHPOINT_TRACE, value: {{ .Values.diagnosis.trace | quote }}}
        - {name: FLUSHPOINT_NAMESPACE, value: {{ .Release.Namespace | quote }}}
        - {name: FLUSHPOINT_MAX_FAULT_DURATION, value: {{ .Values.limits.maxFaultDuration | quote }}}
        - {name: FLUSHPOINT_MAX_FAULTED_NODES, value: {{ .Values.limits.maxFaultedNodes | quote }}}
        - {name: FLUSHPOINT_DIAGNOSE_ONLY, value: {{ .Values.diagnoseOnly | quote }}}
        - {name: FLUSHPOINT_PROXY_METRICS_PORT, value: {{ .Values.kubeProxy.metricsPort | quote }}}
        {{- with .Values.kubeProxy.syncPeriod }}
        - {name: FLUSHPOINT_PROXY_SYNC_PERIOD, value: {{ quote . }}}
        {{- end }}
        - {name: FLUSHPOINT_HOST, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
        - {name: FLUSHPOINT_PORT, value: {{ .Values.agent.port | quote }}}
        {{- include "flushpoint.moreEnv" (list $ .Values.agent) | nindent 8 }}
        ports:
        - {name: metrics, containerPort: {{ .Values.agent.port }}}
        # There is no liveness probe: a fault must never get the agent restarted.
        readinessProbe:
          httpGet: {path: /q/health/ready, port: metrics}
          periodSeconds: 4
          failureThreshold: 2
          timeoutSeconds: 3
        volumeMounts:
        - {name: journal, mountPath: /run/flushpoint}
        - {name: tmp, mountPath: /tmp}
      volumes:
      - {name: journal, hostPath: {path: /run/flushpoint, type: DirectoryOrCreate}}
      - {name: tmp, emptyDir: {sizeLimit: 16Mi}}
