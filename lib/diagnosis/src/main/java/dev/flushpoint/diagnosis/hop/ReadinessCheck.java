package dev.flushpoint.diagnosis.hop;

import static dev.flushpoint.diagnosis.input.DiagnosisInput.nameOf;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Probe;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;

/** Checks that the pods are Ready, and not only Running. */
public final class ReadinessCheck extends Check {
    private final FindingType noPodReady = error("NoPodReady", "No pod behind the Service is Ready.");
    private final FindingType somePodsNotReady =
            warning("SomePodsNotReady", "Some pods behind the Service are not Ready.");

    @Override
    public boolean applies(DiagnosisInput input) {
        return input.found() == null || input.selects();
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        report.checked("%d of %d pods are Ready"
                .formatted(input.ready().size(), input.staying().size()));
        FindingType none = input.publishesUnready() ? noPodReady.asWarning() : noPodReady;
        report.add(
                input.ready().isEmpty() ? none : somePodsNotReady,
                input.unready().stream().map(pod -> describe(pod, input)).toList(),
                "Fix what the probe or the Event names: 'kubectl describe pod' and 'kubectl logs' have more.");
    }

    private static String describe(Pod pod, DiagnosisInput input) {
        StringJoiner text = new StringJoiner(", ", nameOf(pod) + " is ", "");
        text.add(pod.isMarkedForDeletion() ? "terminating" : pod.getStatus().getPhase());
        for (ContainerStatus container : pod.getStatus().getContainerStatuses()) {
            var waiting = container.getState().getWaiting();
            if (!Boolean.TRUE.equals(container.getReady())) {
                text.add(
                        waiting != null
                                ? "%s waits (%s)".formatted(container.getName(), waiting.getReason())
                                : "%s does not pass its %s".formatted(container.getName(), probe(pod, container)));
            }
        }
        input.events().getOrDefault(nameOf(pod), List.of()).forEach(text::add);
        return text.toString();
    }

    private static String probe(Pod pod, ContainerStatus status) {
        boolean starting = !Boolean.TRUE.equals(status.getStarted());
        Optional<Probe> probe = pod.getSpec().getContainers().stream()
                .filter(container -> container.getName().equals(status.getName()))
                .findFirst()
                .map(starting ? Container::getStartupProbe : Container::getReadinessProbe);
        Optional<String> http = probe.map(Probe::getHttpGet)
                .map(get -> " (GET %s on port %s)"
                        .formatted(get.getPath(), get.getPort().getValue()));
        Optional<String> tcp = probe.map(Probe::getTcpSocket)
                .map(socket -> " (TCP on port %s)".formatted(socket.getPort().getValue()));
        return (starting ? "startup probe" : "readiness probe") + http.orElse(tcp.orElse(""));
    }
}
