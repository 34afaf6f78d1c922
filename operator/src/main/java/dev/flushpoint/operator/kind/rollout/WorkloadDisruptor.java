package dev.flushpoint.operator.kind.rollout;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.ServiceRef;
import dev.flushpoint.api.rollout.RolloutAction;
import dev.flushpoint.api.rollout.RolloutSpec;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.diagnosis.input.Selectors;
import dev.flushpoint.operator.experiment.ExperimentKind.ClusterFault;
import dev.flushpoint.operator.kube.MergePatches;
import io.fabric8.kubernetes.api.model.DeleteOptionsBuilder;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.policy.v1.Eviction;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.net.HttpURLConnection;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Evicts a pod or restarts a Deployment. The safety checks run again just before the injection. */
record WorkloadDisruptor(KubernetesClient client) implements ClusterFault<RolloutSpec> {
    private static final String RESTARTED_AT = "kubectl.kubernetes.io/restartedAt";

    private static final class Refused extends RuntimeException {
        private static final long serialVersionUID = 1L;

        private final Reason reason;
        private final String message;

        Refused(Reason reason, String message) {
            this.reason = reason;
            this.message = message;
        }
    }

    @Override
    public Optional<Termination> refusal(RolloutSpec spec) {
        try {
            act(spec, checked(spec), List.of("All"));
            return Optional.empty();
        } catch (Refused refused) {
            return Optional.of(Termination.of(Termination.Kind.Refused, refused.reason, refused.message));
        }
    }

    @Override
    public ConditionUpdate inject(RolloutSpec spec, List<NodeRun> observers) {
        try {
            Workload workload = checked(spec);
            EndpointSliceLagTimer.measure(client, workload, spec, observers);
            String done = act(spec, workload, List.of());
            return new ConditionUpdate(ConditionType.Injected, Status.True, Reason.FaultInjected, done);
        } catch (Refused refused) {
            return new ConditionUpdate(ConditionType.Injected, Status.False, refused.reason, refused.message);
        }
    }

    private Workload checked(RolloutSpec spec) {
        ServiceRef ref = spec.service();
        Service service = Workload.service(client, ref)
                .orElseThrow(() -> new Refused(
                        Reason.ServiceNotFound,
                        "There is no Service %s. Check spec.service against 'kubectl get services -n %s'."
                                .formatted(ref.qualifiedName(), ref.namespace())));
        if (!Names.allowsFaults(client.namespaces().withName(ref.namespace()).require())) {
            throw new Refused(
                    Reason.NamespaceNotOptedIn,
                    "The namespace %1$s has not opted in: run 'kubectl label namespace %1$s %2$s=true'."
                            .formatted(ref.namespace(), Names.ALLOW_FAULTS));
        }
        Workload workload = Workload.of(client, service);
        if (workload.selector().isEmpty()) {
            throw new Refused(
                    Reason.NoWorkload,
                    "%s has no selector, so its pods cannot be identified. Choose a Service that has one."
                            .formatted(ref.qualifiedName()));
        }
        if ("ClientIP".equals(service.getSpec().getSessionAffinity())) {
            throw new Refused(
                    Reason.ServiceNotProbeable,
                    "%s has session affinity, so a node's probes would all go to one pod and could miss the one that leaves. Put a Service without it in front of the same pods."
                            .formatted(ref.qualifiedName()));
        }
        if (workload.owner().isEmpty()) {
            throw new Refused(
                    Reason.NoWorkload,
                    "%s has no Ready pod that a controller would replace. Wait for its pods, or choose another Service."
                            .formatted(ref.qualifiedName()));
        }
        return workload;
    }

    private String act(RolloutSpec spec, Workload workload, List<String> dryRun) {
        try {
            return spec.action() == RolloutAction.EvictOne ? evict(workload, dryRun) : restart(workload, dryRun);
        } catch (KubernetesClientException e) {
            if (e.getStatus() == null || e.getCode() >= HttpURLConnection.HTTP_INTERNAL_ERROR) {
                throw e;
            }
            String why = e.getStatus().getMessage();
            throw new Refused(Reason.DisruptionForbidden, "The API server forbids it: " + why);
        }
    }

    private String evict(Workload workload, List<String> dryRun) {
        List<Pod> first = workload.pods().subList(0, 1);
        ObjectMeta pod = first.getFirst().getMetadata();
        // Check the budgets first, because the client would wait and retry if a budget denied the eviction.
        var budgets = client.resources(PodDisruptionBudget.class).inNamespace(workload.namespace());
        for (PodDisruptionBudget budget : budgets.list().getItems()) {
            if (Selectors.matchesAny(budget.getSpec().getSelector(), first)
                    && requireNonNullElse(budget.getStatus().getDisruptionsAllowed(), 0) == 0) {
                throw forbidden(
                        pod, "The disruption budget " + budget.getMetadata().getName());
            }
        }
        Eviction eviction = new Eviction();
        eviction.setMetadata(new ObjectMetaBuilder()
                .withNamespace(pod.getNamespace())
                .withName(pod.getName())
                .build());
        eviction.setDeleteOptions(new DeleteOptionsBuilder()
                .withDryRun(dryRun)
                .withNewPreconditions(null, pod.getUid())
                .build());
        var pods = client.pods().inNamespace(pod.getNamespace());
        if (!pods.withName(pod.getName()).evict(eviction)) {
            throw forbidden(pod, "A disruption budget");
        }
        return "Evicted the pod %s/%s.".formatted(workload.namespace(), pod.getName());
    }

    private static Refused forbidden(ObjectMeta pod, String budget) {
        return new Refused(
                Reason.DisruptionForbidden,
                "%s forbids the eviction of %s/%s. Add a replica, or loosen the budget."
                        .formatted(budget, pod.getNamespace(), pod.getName()));
    }

    private String restart(Workload workload, List<String> dryRun) {
        String name = workload.deployment()
                .orElseThrow(() -> new Refused(
                        Reason.NoWorkload, "The Service's pods do not all belong to one Deployment. Use EvictOne."));
        var deployment =
                client.apps().deployments().inNamespace(workload.namespace()).withName(name);
        if (Boolean.TRUE.equals(deployment.require().getSpec().getPaused())) {
            String message = "The Deployment %s is paused, so a restart would wait. Resume it first.".formatted(name);
            throw new Refused(Reason.DisruptionForbidden, message);
        }
        PatchContext context = PatchContext.of(PatchType.JSON_MERGE);
        context.setDryRun(dryRun);
        String now = Instant.now().toString();
        deployment.patch(context, MergePatches.annotation("/spec/template/metadata", RESTARTED_AT, now));
        return "Restarted the Deployment %s/%s.".formatted(workload.namespace(), name);
    }
}
