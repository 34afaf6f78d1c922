# All agents share one ServiceAccount, but each one's token names its node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-agent-own-node" "agent") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [flushpoint.dev], apiVersions: [v1alpha1], resources: [noderuns/status, nodeinspections/status], operations: [UPDATE]}
    - {apiGroups: [flushpoint.dev], apiVersions: [v1alpha1], resources: [nodedataplanes, nodedataplanes/status], operations: [CREATE, UPDATE]}
  matchConditions:
  - name: agent
    expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:flushpoint-agent"
  validations:
  - expression: >-
      has(request.userInfo.extra) && "authentication.kubernetes.io/node-name" in request.userInfo.extra
      && (request.resource.resource == "nodedataplanes" ? object.metadata.name : oldObject.spec.node)
      in request.userInfo.extra["authentication.kubernetes.io/node-name"]
    message: an agent may write only its own node's objects
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-agent-own-node" "agent") | nindent 2 }}
spec:
  policyName: flushpoint-agent-own-node
  validationActions: [Deny]
---
# RBAC cannot say "only where the namespace is labelled", or "only this annotation".
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-operator-rollouts" "operator") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE]}
    - {apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [UPDATE]}
  matchConditions:
  - name: operator
    expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:flushpoint-operator"
  validations:
  - expression: >-
      "flushpoint.dev/allow-faults" in namespaceObject.metadata.labels && namespaceObject.metadata.labels["flushpoint.dev/allow-faults"] == "true"
    message: the namespace is not labelled flushpoint.dev/allow-faults=true
    reason: Forbidden
  - expression: >-
      request.resource.resource != "deployments"
      || (dyn(object).spec.template.spec == dyn(oldObject).spec.template.spec && dyn(object).spec.replicas == dyn(oldObject).spec.replicas
      && dyn(object).spec.template.metadata.labels == dyn(oldObject).spec.template.metadata.labels)
    message: the operator may only restart a Deployment
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-operator-rollouts" "operator") | nindent 2 }}
spec:
  policyName: flushpoint-operator-rollouts
  validationActions: [Deny]
---
# A diagnosis sends packets from the pod that spec.from names, so its creator needs the same right in that pod's namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-diagnosis-from" "roles") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [flushpoint.dev], apiVersions: [v1alpha1], resources: [servicediagnoses], operations: [CREATE]}
  matchConditions:
  - name: another-namespace
    expression: has(object.spec) && has(object.spec.from) && "namespace" in object.spec.from
  validations:
  - expression: >-
      authorizer.group("flushpoint.dev").resource("servicediagnoses").namespace(object.spec.from["namespace"]).check("create").allowed()
    message: to diagnose from a pod in another namespace, you must be allowed to create ServiceDiagnoses there too
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-diagnosis-from" "roles") | nindent 2 }}
spec:
  policyName: flushpoint-diagnosis-from
  validationActions: [Deny]
---
# RBAC cannot tell one annotation from another, so a repair has a verb of its own.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-repair" "roles") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [flushpoint.dev], apiVersions: [v1alpha1], resources: [nodedataplanes], operations: [CREATE, UPDATE]}
  matchConditions:
  - name: new-request
    expression: >-
      object.metadata.?annotations[?"flushpoint.dev/repair"].hasValue()
      && (oldObject == null || object.metadata.annotations[?"flushpoint.dev/repair"] != oldObject.metadata.?annotations[?"flushpoint.dev/repair"])
  validations:
  - expression: authorizer.group("flushpoint.dev").resource("nodedataplanes").name(object.metadata.name).check("repair").allowed()
    message: a repair takes the verb repair on nodedataplanes.flushpoint.dev, which the role flushpoint-repairer has
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-repair" "roles") | nindent 2 }}
spec:
  policyName: flushpoint-repair
  validationActions: [Deny]
{{- $rollouts := `authorizer.group("flushpoint.dev").resource("rolloutexperiments")` }}
{{- $confined := printf `%s.check("confine").allowed() && !%s.check("test").allowed()` $rollouts $rollouts }}
---
# RolloutExperiments are cluster-scoped, so RBAC cannot hold a team to its own namespaces. Only the holders of the verb
# confine are checked, so that any other role that may create them keeps its meaning.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-team-rollouts" "roles") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [flushpoint.dev], apiVersions: [v1alpha1], resources: [rolloutexperiments], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
  - name: confined
    expression: {{ quote $confined }}
  variables:
  # The spec cannot be edited, so the stored one decides for an update as for a deletion.
  - name: spec
    expression: 'request.operation == "CREATE" ? object.spec : oldObject.spec'
  - name: namespaces
    expression: >-
      [variables.spec.service["namespace"]]
      + (has(variables.spec.abortIfDown) ? variables.spec.abortIfDown.map(guard, guard["namespace"]) : [])
  validations:
  # The Service, and each of up to 8 guards. One expression may ask the authorizer only twice.
  {{- range $index := until 9 }}
  - expression: >-
      size(variables.namespaces) <= {{ $index }} || {{ $rollouts }}.namespace(variables.namespaces[{{ $index }}]).check("test").allowed()
    messageExpression: >-
      "it names a Service in the namespace " + variables.namespaces[{{ $index }}]
      + ", where you may not test rollouts: that takes a RoleBinding to flushpoint-rollout-tester there"
    reason: Forbidden
  {{- end }}
  - expression: size(variables.namespaces) <= 9
    message: it has more guard Services than this policy checks
    reason: Forbidden
  # Probes use conntrack entries and CPU time on nodes that have not opted in.
  - expression: >-
      request.operation != "CREATE"
      || ((has(variables.spec.nodes.names) ? size(variables.spec.nodes.names) : variables.spec.nodes.?count.orValue(1)) <= 10
      && duration(variables.spec.?probes.?interval.orValue("20ms")) >= duration("10ms"))
    message: a team's rollout may be observed by at most 10 nodes, with a probe interval of at least 10ms
    reason: Forbidden
  # A schedule would take an experiment that names it as the owner for one of its own runs.
  - expression: >-
      request.operation == "DELETE" || !has(object.metadata.ownerReferences)
      || (oldObject != null && has(oldObject.metadata.ownerReferences) && object.metadata.ownerReferences == oldObject.metadata.ownerReferences)
    message: a team's rollout cannot be given an owner; leave metadata.ownerReferences out
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-team-rollouts" "roles") | nindent 2 }}
spec:
  policyName: flushpoint-team-rollouts
  validationActions: [Deny]
---
# The operator creates a schedule's experiments with its own rights, so whoever writes the spec must have them too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-schedule-template" "roles") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [flushpoint.dev], apiVersions: [v1alpha1], resources: [experimentschedules], operations: [CREATE, UPDATE]}
  matchConditions:
  - name: new-spec
    expression: oldObject == null || object.spec != oldObject.spec
  validations:
  {{- $schedule := first (.Files.Get "crds/experimentschedules.flushpoint.dev-v1.yml" | fromYaml).spec.versions }}
  {{- range $field, $spec := $schedule.schema.openAPIV3Schema.properties.spec.properties.template.properties }}
  {{- $plural := $spec.title }}
  - expression: >-
      !has(object.spec.template.{{ $field }}) || authorizer.group("flushpoint.dev").resource("{{ $plural }}").check("create").allowed()
    message: to schedule {{ $plural }}, you must be allowed to create them
    reason: Forbidden
  {{- end }}
  - expression: {{ printf "!has(object.spec.template.rollout) || !(%s)" $confined | quote }}
    message: to schedule rolloutexperiments, you must be allowed to test rollouts in every namespace
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "flushpoint.clusterMetadata" (list $ "flushpoint-schedule-template" "roles") | nindent 2 }}
spec:
  policyName: flushpoint-schedule-template
  validationActions: [Deny]
