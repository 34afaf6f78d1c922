package dev.flushpoint.operator.diagnosis.check;

import dev.flushpoint.api.diagnosis.Hop;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The pods are Ready, and not merely Running. */
public final class ReadinessCheck implements Check {
    private static final FindingType NONE = FindingType.error("NoPodReady", "No pod behind the Service is Ready.");
    private static final FindingType SOME =
            FindingType.warning("SomePodsNotReady", "Some pods behind the Service are not Ready.");
    private static final int EXPLAINED = 3;

    @Override
    public Optional<Hop> hop() {
        return Optional.of(Hop.Readiness);
    }

    @Override
    public Set<Hop> needs() {
        return Set.of(Hop.Selector);
    }

    @Override
    public List<FindingType> codes() {
        return List.of(NONE, SOME);
    }

    @Override
    public void run(DiagnosisInput scene, Report report) {
        List<Pod> unready = (scene.ready().isEmpty() ? scene.selected() : scene.staying())
                .stream()
                        .filter(pod -> pod.isMarkedForDeletion() || !Readiness.isPodReady(pod))
                        .limit(EXPLAINED)
                        .toList();
        report.add(
                scene.ready().isEmpty()
                        ? Boolean.TRUE.equals(scene.spec().getPublishNotReadyAddresses())
                                ? FindingType.warning(NONE.name(), NONE.meaning())
                                : NONE
                        : SOME,
                unready.stream()
                        .map(pod -> "%s is %s"
                                .formatted(
                                        DiagnosisInput.nameOf(pod),
                                        Stream.concat(state(pod), scene.events().apply(pod).stream())
                                                .collect(Collectors.joining(", "))))
                        .toList(),
                "Mend what the probe or the Event names: 'kubectl describe pod' and 'kubectl logs' have more.");
    }

    private static Stream<String> state(Pod pod) {
        return Stream.concat(
                Stream.of(
                        pod.isMarkedForDeletion()
                                ? "terminating"
                                : pod.getStatus().getPhase()),
                pod.getStatus().getContainerStatuses().stream()
                        .filter(container -> !Boolean.TRUE.equals(container.getReady()))
                        .map(container -> container.getName() + " "
                                + (container.getState().getWaiting() != null
                                        ? "waits ("
                                                + container
                                                        .getState()
                                                        .getWaiting()
                                                        .getReason() + ")"
                                        : "does not pass its " + probe(pod, container))));
    }

    private static String probe(Pod pod, ContainerStatus status) {
        boolean starting = !Boolean.TRUE.equals(status.getStarted());
        return (starting ? "startup probe" : "readiness probe")
                + pod.getSpec().getContainers().stream()
                        .filter(container -> container.getName().equals(status.getName()))
                        .flatMap(container -> Stream.ofNullable(
                                starting ? container.getStartupProbe() : container.getReadinessProbe()))
                        .findFirst()
                        .map(probe -> probe.getHttpGet() != null
                                ? " (GET %s on port %s)"
                                        .formatted(
                                                probe.getHttpGet().getPath(),
                                                probe.getHttpGet().getPort().getValue())
                                : probe.getTcpSocket() != null
                                        ? " (TCP on port %s)"
                                                .formatted(probe.getTcpSocket()
                                                        .getPort()
                                                        .getValue())
                                        : "")
                        .orElse("");
    }
}
