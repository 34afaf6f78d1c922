# Outside iptables mode, only a Service change makes kube-proxy sync. After a repair, an agent gives this Service an
# endpoint for a second or two. Nothing connects to it.
apiVersion: v1
kind: Service
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-resync" "resync") | nindent 2 }}
spec:
  ipFamilyPolicy: PreferDualStack
  ports:
  - {name: discard, port: 9}
---
# Only the agent that holds this Lease changes the endpoints. Agents that wait for it share that change.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  {{- include "flushpoint.metadata" (list $ "flushpoint-resync" "resync") | nindent 2 }}
{{- range list "IPv4" "IPv6" }}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  {{- include "flushpoint.metadata" (list $ (print "flushpoint-resync-" (lower .)) "resync") | nindent 2 }}
    kubernetes.io/service-name: flushpoint-resync
    endpointslice.kubernetes.io/managed-by: flushpoint.dev
addressType: {{ . }}
ports:
- {name: discard, port: 9}
{{- end }}
