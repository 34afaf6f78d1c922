{{/* Names are fixed: the resources are cluster-scoped and a node takes one agent, so a cluster has one release. */}}

{{/* The plural name of each kind of experiment, separated by commas. Only an experiment's CRD has status.verdict. */}}
{{- define "flushpoint.experiments" -}}
{{- $plurals := list -}}
{{- range $path, $_ := .Files.Glob "crds/*.yml" -}}
{{- $spec := ($.Files.Get $path | fromYaml).spec -}}
{{- if dig "schema" "openAPIV3Schema" "properties" "status" "properties" "verdict" false (first $spec.versions) -}}
{{- $plurals = append $plurals $spec.names.plural -}}
{{- end -}}
{{- end -}}
{{ join ", " $plurals }}
{{- end }}

{{/* The RBAC rule by which the plugin sees whether the operator is running. */}}
{{- define "flushpoint.readOperatorLease" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [flushpoint-operator]
  verbs: [list]
{{- end }}

{{/* Takes a component's name. */}}
{{- define "flushpoint.selector" -}}
app.kubernetes.io/name: flushpoint
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/*
Takes (list $ NAME COMPONENT), and optionally a map of more annotations. It ends with the labels so that more can follow.
*/}}
{{- define "flushpoint.clusterMetadata" -}}
{{- $root := index . 0 -}}
name: {{ index . 1 }}
{{- with merge (dict) (index (append . dict) 3) ($root.Values.commonAnnotations | default dict) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
labels:
  {{- include "flushpoint.labels" (list $root (index . 2) dict) | nindent 2 }}
{{- end }}

{{/* The same, in the release's namespace. */}}
{{- define "flushpoint.metadata" -}}
namespace: {{ (index . 0).Release.Namespace | quote }}
{{ include "flushpoint.clusterMetadata" . }}
{{- end }}

{{/* Takes (list $ COMPONENT MORE_LABELS). */}}
{{- define "flushpoint.labels" -}}
{{- $root := index . 0 -}}
{{- $own := include "flushpoint.selector" (index . 1) | fromYaml -}}
{{- $_ := set $own "app.kubernetes.io/instance" $root.Release.Name -}}
{{- $_ := set $own "app.kubernetes.io/version" $root.Chart.AppVersion -}}
{{- $_ := set $own "app.kubernetes.io/managed-by" $root.Release.Service -}}
{{- $more := merge (dict) (index . 2) ($root.Values.commonLabels | default dict) -}}
{{- range $key, $_ := $own -}}
{{- if hasKey $more $key -}}
{{- fail (printf "The chart sets the label %s itself: take it out of commonLabels and podLabels." $key) -}}
{{- end -}}
{{- end -}}
{{ merge $own $more | toYaml }}
{{- end }}

{{/* A pod's labels and annotations. Takes (list $ COMPONENT COMPONENT_VALUES). */}}
{{- define "flushpoint.podMetadata" -}}
{{- $all := (index . 0).Values -}}
{{- $values := index . 2 -}}
{{- $labels := merge (dict) ($values.podLabels | default dict) ($all.podLabels | default dict) -}}
labels:
  {{- include "flushpoint.labels" (list (index . 0) (index . 1) $labels) | nindent 2 }}
{{- with merge (dict) ($values.podAnnotations | default dict) ($all.podAnnotations | default dict) ($all.commonAnnotations | default dict) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* The same for a pod that must get no sidecar, which would take its probes or outlive its job. Takes (list $ COMPONENT). */}}
{{- define "flushpoint.unmeshedPodMetadata" -}}
{{- $labels := dict "sidecar.istio.io/inject" "false" "istio.io/dataplane-mode" "none" -}}
{{ include "flushpoint.podMetadata" (append . (dict "podLabels" $labels "podAnnotations" (dict "linkerd.io/inject" "disabled"))) }}
{{- end }}

{{/*
Takes (list $ IMAGE). 'make publish' adds published.yaml, with the registry and the digests of what it pushed. They are
not values, because an upgrade with --reuse-values would keep the older release's digests.
*/}}
{{- define "flushpoint.image" -}}
{{- $root := index . 0 -}}
{{- $name := index . 1 -}}
{{- $image := $root.Values.image -}}
{{- $published := $root.Files.Get "published.yaml" | fromYaml -}}
{{- $registry := $image.registry | default $published.registry | required "Set image.registry to where you pushed the images, or install the chart that 'make publish' pushes: docs/install.md has the commands." -}}
{{- $digest := dig "digests" $name "" $image | default (ternary (dig "digests" $name "" $published) "" (empty $image.tag)) -}}
image: "{{ $registry }}/flushpoint-{{ $name }}:{{ $image.tag | default $root.Chart.AppVersion }}{{ with $digest }}@{{ . }}{{ end }}"
imagePullPolicy: {{ $image.pullPolicy }}
{{- end }}

{{/* The end of the operator's or the agent's environment. Takes (list $ COMPONENT_VALUES). */}}
{{- define "flushpoint.moreEnv" -}}
- {name: QUARKUS_LOG_LEVEL, value: {{ (index . 0).Values.logLevel | default "info" | upper | quote }}}
{{- range (index . 1).extraEnv }}
{{- if regexMatch "^(FLUSHPOINT_|CHURN_|QUARKUS_LOG_LEVEL$)" .name }}
{{- fail (printf "extraEnv sets %s. Each of Flushpoint's settings has a value of its own: docs/install.md lists them." .name) }}
{{- end }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* The part of a pod's spec that comes from values. Takes (list $ COMPONENT_VALUES). */}}
{{- define "flushpoint.placement" -}}
{{- $root := index . 0 -}}
{{- $values := index . 1 -}}
enableServiceLinks: false
nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") ($values.nodeSelector | default dict) | toJson }}
{{- with $values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- with $values.affinity }}
affinity: {{ toJson . }}
{{- end }}
{{- with $values.priorityClassName }}
priorityClassName: {{ . }}
{{- end }}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
{{- range . }}
- name: {{ . | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/*
The same for a DaemonSet. Takes (list $ TOLERATIONS). Fargate and virtual nodes have no kubelet, so a pod there would stay
Pending. A node has to match only one term of an affinity, so each of the user's terms leaves them out too.
*/}}
{{- define "flushpoint.nodePlacement" -}}
{{- $root := index . 0 -}}
{{- $realNodes := list
  (dict "key" "eks.amazonaws.com/compute-type" "operator" "NotIn" "values" (list "fargate"))
  (dict "key" "type" "operator" "NotIn" "values" (list "virtual-kubelet")) -}}
{{- $affinity := deepCopy ($root.Values.agent.affinity | default dict) -}}
{{- $nodeAffinity := $affinity.nodeAffinity | default dict -}}
{{- $terms := ($nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution | default dict).nodeSelectorTerms | default (list (dict)) -}}
{{- range $terms -}}
{{- $_ := set . "matchExpressions" (concat (.matchExpressions | default list) $realNodes) -}}
{{- end -}}
{{- $_ := set $nodeAffinity "requiredDuringSchedulingIgnoredDuringExecution" (dict "nodeSelectorTerms" $terms) -}}
{{- $values := pick $root.Values.agent "nodeSelector" "priorityClassName" -}}
{{- $_ := set $values "affinity" (set $affinity "nodeAffinity" $nodeAffinity) -}}
{{ include "flushpoint.placement" (list $root (set $values "tolerations" (index . 1))) }}
{{- end }}

{{/*
The agent's tolerations, for the probe pod beside it. A pod that starts before the CNI is ready can stay on the wrong
network, and Cilium keeps pods off until then by a NoExecute taint. No toleration says "all keys but this one", so one for
every key covers only NoSchedule here, and the NoExecute taints with which clusters commonly set nodes aside.
*/}}
{{- define "flushpoint.probeTolerations" -}}
{{- $tolerations := list -}}
{{- range .Values.agent.tolerations -}}
{{- $effect := .effect | default "" -}}
{{- if .key -}}
{{- $tolerations = append $tolerations . -}}
{{- else -}}
{{- if has $effect (list "" "NoSchedule") -}}
{{- $tolerations = append $tolerations (dict "operator" "Exists" "effect" "NoSchedule") -}}
{{- end -}}
{{- if has $effect (list "" "NoExecute") -}}
{{- range list "CriticalAddonsOnly" "dedicated" "nvidia.com/gpu" "node-role.kubernetes.io/control-plane" "node-role.kubernetes.io/etcd" "node-role.kubernetes.io/infra" -}}
{{- $tolerations = append $tolerations (dict "key" . "operator" "Exists" "effect" "NoExecute") -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{ toJson $tolerations }}
{{- end }}

{{/* Takes (list $ COMPONENT BUDGET_VALUES). A pod that is not Ready never holds up a drain. */}}
{{- define "flushpoint.budget" -}}
{{- $component := index . 1 -}}
{{- $budget := index . 2 -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "flushpoint.metadata" (list (index . 0) (print "flushpoint-" $component) $component) | nindent 2 }}
spec:
  {{- if hasKey $budget "minAvailable" }}
  minAvailable: {{ toJson $budget.minAvailable }}
  {{- else }}
  maxUnavailable: {{ dig "maxUnavailable" 1 $budget | toJson }}
  {{- end }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "flushpoint.selector" $component | nindent 6 }}
{{- end }}

{{/* Meets the restricted Pod Security Standard. */}}
{{- define "flushpoint.unprivileged" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* Runs a class of the agent image's small jar. Takes the class's name. */}}
{{- define "flushpoint.smallProgram" -}}
command: [/opt/java/bin/java, -Xmx64m, -Xms4m, -XX:+UseSerialGC, -XX:TieredStopAtLevel=1, -XX:-UsePerfData, -cp, /opt/echo.jar, dev.flushpoint.echo.{{ . }}]
{{- end }}

{{/* Not empty if the agents probe Services. An upgrade that reuses older values has no watch.probe. */}}
{{- define "flushpoint.probing" -}}
{{- if and .Values.watch.enabled .Values.watch.probe }}true{{ end -}}
{{- end }}

{{/* Runs a class of the operator's image. Takes the class's name. */}}
{{- define "flushpoint.operatorProgram" -}}
command: [/opt/java/bin/java, -XX:MaxRAMPercentage=50, -XX:+UseSerialGC, -XX:TieredStopAtLevel=1, -XX:-UsePerfData, -cp, "/opt/app/app/*:/opt/app/lib/main/*:/opt/app/lib/boot/*", dev.flushpoint.operator.{{ . }}]
{{- end }}

{{/* A NetworkPolicy's rules for reaching the API servers, whose addresses the chart cannot know. Some clusters name them by DNS. */}}
{{- define "flushpoint.apiEgress" -}}
egress:
- ports:
  {{- range .Values.networkPolicy.apiServerPorts }}
  - {port: {{ . }}}
  {{- end }}
  - {port: 53}
  - {port: 53, protocol: UDP}
{{- end }}

{{/*
Takes an updateStrategy value. The defaults are written out, or a server-side apply could not remove them for another type.
Two agents on one node would fight over its port and journal, so the agent's schema has no maxSurge.
*/}}
{{- define "flushpoint.strategy" -}}
{{- $strategy := . | default dict -}}
{{- $type := $strategy.type | default "RollingUpdate" -}}
type: {{ $type }}
{{- if eq $type "RollingUpdate" }}
rollingUpdate: {{ $strategy.rollingUpdate | default (dict "maxUnavailable" "25%") | toJson }}
{{- end }}
{{- end }}

{{/* limits.maxFaultDuration in seconds. Helm parses a duration only to add it to a date. */}}
{{- define "flushpoint.maxFaultSeconds" -}}
{{- toDate "2006-01-02T15:04:05Z07:00" "1970-01-01T00:00:00Z" | mustDateModify .Values.limits.maxFaultDuration | unixEpoch }}
{{- end }}
