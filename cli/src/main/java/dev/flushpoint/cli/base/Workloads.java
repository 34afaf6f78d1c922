package dev.flushpoint.cli.base;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Names;
import dev.flushpoint.api.Text;
import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStateWaiting;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.DeploymentCondition;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Finds the chart's workloads, and what Kubernetes says about their pods that are not Ready. */
public final class Workloads {
    private static final int CAUSES_SHOWN = 3;

    private Workloads() {}

    public static Optional<Deployment> deployment(KubernetesClient client, String component) {
        var all = client.apps().deployments().inAnyNamespace().withLabels(Names.labels(component));
        return all.list().getItems().stream().findFirst();
    }

    public static Optional<DaemonSet> daemonSet(KubernetesClient client, String component) {
        var all = client.apps().daemonSets().inAnyNamespace().withLabels(Names.labels(component));
        return all.list().getItems().stream().findFirst();
    }

    /** Quotes the causes. Where Kubernetes gives none, or the user may not read it, this says where to look. */
    public static String whyNotReady(KubernetesClient client, HasMetadata workload, LabelSelector selector) {
        String namespace = workload.getMetadata().getNamespace();
        var selected = client.pods().inNamespace(namespace).withLabelSelector(selector);
        List<Pod> pods = Reads.listIfAllowed(selected).orElse(List.of());
        var events = client.v1().events().inNamespace(namespace).withField("type", "Warning");
        List<Event> warnings = Reads.listIfAllowed(events).orElse(List.of());
        List<String> causes = new ArrayList<>();
        creationFailure(workload, warnings).ifPresent(why -> causes.add(sentence("A pod could not be created", why)));
        Map<String, String> byPod = new TreeMap<>();
        pods.stream()
                .filter(pod -> !Readiness.isPodReady(pod))
                .forEach(pod -> byPod.put(pod.getMetadata().getName(), causeOf(pod, warnings)));
        causes.addAll(Text.grouped(byPod));
        return causes.isEmpty()
                ? "The cause is not known: see 'kubectl -n %s describe %s/%s'."
                        .formatted(
                                namespace,
                                HasMetadata.getSingular(workload.getClass()),
                                workload.getMetadata().getName())
                : String.join(" ", Text.first(CAUSES_SHOWN, causes));
    }

    /** An Event outlives its cause, so it counts only while a pod is missing. */
    private static Optional<String> creationFailure(HasMetadata workload, List<Event> warnings) {
        return switch (workload) {
            case Deployment deployment ->
                deployment.getStatus().getConditions().stream()
                        .filter(condition -> condition.getType().equals("ReplicaFailure"))
                        .map(DeploymentCondition::getMessage)
                        .findFirst();
            case DaemonSet set
            when set.getStatus().getCurrentNumberScheduled() < set.getStatus().getDesiredNumberScheduled() ->
                latest(warnings, set);
            default -> Optional.empty();
        };
    }

    private static String causeOf(Pod pod, List<Event> warnings) {
        if (pod.isMarkedForDeletion()) {
            return "It is being deleted.";
        }
        if (pod.getStatus().getReason() != null) {
            return sentence(pod.getStatus().getReason(), pod.getStatus().getMessage());
        }
        for (PodCondition condition : pod.getStatus().getConditions()) {
            if (condition.getType().equals("PodScheduled")
                    && condition.getStatus().equals("False")) {
                return sentence("It cannot be scheduled", condition.getMessage());
            }
        }
        List<ContainerStatus> containers = pod.getStatus().getContainerStatuses();
        return containers.stream()
                .filter(container -> !container.getReady())
                .findFirst()
                .map(container -> causeOf(container, pod, warnings))
                .orElse(containers.isEmpty() ? "No kubelet has started it." : "Its node has stopped reporting.");
    }

    private static String causeOf(ContainerStatus container, Pod pod, List<Event> warnings) {
        String logs = "'kubectl -n %s logs POD".formatted(pod.getMetadata().getNamespace());
        ContainerStateWaiting waiting = container.getState().getWaiting();
        ContainerStateTerminated ended = container.getState().getTerminated();
        if (waiting != null && "CrashLoopBackOff".equals(waiting.getReason())) {
            ended = container.getLastState().getTerminated();
        }
        if (ended != null) {
            return "It ended with exit code %d (%s). Read %s --previous'."
                    .formatted(ended.getExitCode(), ended.getReason(), logs);
        }
        return waiting == null
                ? "It runs, but reports that it is not ready, which an agent does while it cannot watch or write Flushpoint's resources. Read %s'."
                        .formatted(logs)
                : sentence(
                        requireNonNullElse(waiting.getReason(), "It waits"),
                        Optional.ofNullable(waiting.getMessage())
                                .or(() -> latest(warnings, pod))
                                .orElse(null));
    }

    private static Optional<String> latest(List<Event> warnings, HasMetadata object) {
        return warnings.stream()
                .filter(event -> object.getMetadata()
                        .getUid()
                        .equals(event.getInvolvedObject().getUid()))
                .max(Comparator.comparing(event -> requireNonNullElse(event.getLastTimestamp(), "")))
                .map(Event::getMessage);
    }

    private static String sentence(String what, @Nullable String detail) {
        return detail == null
                ? what + "."
                : "%s: %s.".formatted(what, detail.strip().replaceFirst("\\.$", ""));
    }
}
