{{- /*
After an uninstall, removes the opt-in labels and the objects that Helm does not know of. Its rights are hooks too, so that
nothing may patch a node while Flushpoint is installed.
*/}}
{{- $first := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $rights := list $ "flushpoint-cleanup" "cleanup" $first }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" "flushpoint-cleanup" "namespace" .Release.Namespace) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "flushpoint.metadata" $rights | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "flushpoint.clusterMetadata" $rights | nindent 2 }}
rules:
- apiGroups: [""]
  resources: [nodes, namespaces]
  verbs: [get, list, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [flushpoint-operator]
  verbs: [delete]
- apiGroups: [""]
  resources: [pods]
  resourceNames: [flushpoint-test]
  verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "flushpoint.clusterMetadata" $rights | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flushpoint-cleanup}
subjects: {{ toJson $subjects }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "flushpoint.metadata" $rights | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "flushpoint.selector" "cleanup" | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- include "flushpoint.apiEgress" . | nindent 2 }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-cleanup" "cleanup" (merge (dict "helm.sh/hook-weight" "1") $first)) | nindent 2 }}
spec:
  # A node may leave the cluster while the hook runs, and Helm cannot run this hook again.
  backoffLimit: 3
  activeDeadlineSeconds: 280
  template:
    metadata:
      {{- include "flushpoint.unmeshedPodMetadata" (list $ "cleanup") | nindent 6 }}
    spec:
      {{- /* The quota that admits a critical priority class on GKE is gone by now. */}}
      {{- include "flushpoint.placement" (list $ (omit .Values.operator "priorityClassName")) | nindent 6 }}
      serviceAccountName: flushpoint-cleanup
      restartPolicy: Never
      containers:
      - name: cleanup
        {{- include "flushpoint.image" (list $ "operator") | nindent 8 }}
        {{- include "flushpoint.operatorProgram" "uninstall.PostDeleteHook" | nindent 8 }}
        args: [{{ quote .Release.Namespace }}]
        {{- include "flushpoint.unprivileged" . | nindent 8 }}
        resources: {{ toJson .Values.operator.resources }}
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
      volumes:
      - {name: tmp, emptyDir: {sizeLimit: 16Mi}}
