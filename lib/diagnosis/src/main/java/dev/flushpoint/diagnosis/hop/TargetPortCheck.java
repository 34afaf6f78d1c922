package dev.flushpoint.diagnosis.hop;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Listening;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.probe.ProbeResults;
import dev.flushpoint.diagnosis.request.Addresses;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.net.InetAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Checks that the pods listen on the Service's targetPort. */
public final class TargetPortCheck extends Check {
    private final FindingType targetPortNameUnknown =
            error("TargetPortNameUnknown", "No container has a port with the targetPort's name.");
    private final FindingType targetPortNotListening =
            error("TargetPortNotListening", "The pods do not listen on the targetPort.");
    private final FindingType boundToLoopback =
            error("BoundToLoopback", "The application listens on the targetPort, but only on loopback.");

    private final FindingType backendNotAccepting = error(
            "BackendNotAccepting",
            "A Ready pod listens on the targetPort and accepts no connection, so requests hang.");

    private final FindingType targetPortRedirected = warning(
            "TargetPortRedirected",
            "Only a redirect answers on the targetPort, such as a service mesh's sidecar, which accepts on every port.");

    /** A pod with no readiness probe is Ready before its application has opened any port. */
    private static final Duration STARTING = Duration.ofSeconds(15);

    @Override
    public boolean applies(DiagnosisInput input) {
        return input.found() == null || input.selects();
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        if (input.published().isEmpty()) {
            report.skip(null, "no pod is Ready");
            return;
        }
        List<String> names = input.published().getFirst().getSpec().getContainers().stream()
                .flatMap(container -> container.getPorts().stream())
                .flatMap(own -> Stream.ofNullable(own.getName()))
                .toList();
        List<String> unknown = input.spec().getPorts().stream()
                .filter(port -> input.published().stream()
                        .allMatch(pod -> DiagnosisInput.targetPort(port, pod).isEmpty()))
                .map(port -> "port %d goes to '%s', and the pods' ports are named %s"
                        .formatted(port.getPort(), port.getTargetPort().getStrVal(), names))
                .toList();
        report.add(targetPortNameUnknown, unknown, "Use one of those names as targetPort, or the port's number.");
        List<Listening> seen = input.answers().values().stream()
                .flatMap(answers -> answers.listening().stream())
                .filter(each -> input.stillReady(each.target().pod()))
                .toList();
        if (seen.isEmpty() && unknown.isEmpty() && !input.spec().getPorts().isEmpty()) {
            report.skip(null, "no agent on a pod's node said what the pod listens on");
        }
        if (!seen.isEmpty()) {
            report.checked("the sockets of %d of %d pods"
                    .formatted(
                            seen.stream()
                                    .map(each -> each.target().pod())
                                    .distinct()
                                    .count(),
                            input.published().size()));
        }
        List<Listening> stuck =
                seen.stream().filter(each -> each.unaccepted() > 0).toList();
        // An application that still runs may only be busy.
        report.add(
                backendNotAccepting.unless(stuck.stream().noneMatch(Listening::stopped)),
                stuck.stream()
                        .map(each -> "%s has %d connections waiting on port %d%s"
                                .formatted(
                                        each.target().pod(),
                                        each.unaccepted(),
                                        each.target().port(),
                                        each.stopped() ? ", and a signal has stopped its process" : ""))
                        .distinct()
                        .toList(),
                "Restart the pod, and give it a readiness probe that makes a request.");
        reportClosed(input, seen, report);
    }

    /** Each pod and port that accepted a connection. */
    private static Set<String> reached(DiagnosisInput input) {
        Stream<String> fromNodes = input.attempts()
                .filter(attempt -> attempt.outcome() == NodeInspectionStatus.Outcome.Connected)
                .map(attempt -> attempt.pod() + ":" + Addresses.portOf(attempt.address()));
        Stream<String> fromPods = ProbeResults.of(input).stream()
                .map(ProbeResults.Seen::probe)
                .filter(probe ->
                        probe.to() == PodProbe.Destination.Backend && probe.result() == PodProbe.Result.Answered)
                .flatMap(probe -> input
                        .podAt(probe.address())
                        .map(pod -> DiagnosisInput.nameOf(pod) + ":" + Addresses.portOf(probe.address()))
                        .stream());
        return Stream.concat(fromNodes, fromPods).collect(Collectors.toSet());
    }

    private void reportClosed(DiagnosisInput input, List<Listening> seen, Report report) {
        Set<String> reached = reached(input);
        Predicate<Listening> answers = each ->
                reached.contains(each.target().pod() + ":" + each.target().port());
        List<Listening> noSocket = seen.stream()
                .filter(each ->
                        each.addresses().stream().map(InetAddress::ofLiteral).allMatch(InetAddress::isLoopbackAddress))
                .toList();
        // A sandbox with its own network stack, such as gVisor, answers and shows no socket at all.
        report.add(
                targetPortRedirected,
                noSocket.stream()
                        .filter(answers.and(each -> !each.otherPorts().isEmpty()))
                        .map(TargetPortCheck::describe)
                        .distinct()
                        .toList(),
                "Unless the redirect leads to the application, set the Service's targetPort to the port that it listens on, at 0.0.0.0 or ::.");
        List<Listening> closed = noSocket.stream().filter(answers.negate()).toList();
        boolean loopback = closed.stream().anyMatch(each -> !each.addresses().isEmpty());
        report.add(
                (loopback ? boundToLoopback : targetPortNotListening)
                        .unless(closed.stream().allMatch(each -> starting(input, each))),
                closed.stream().map(TargetPortCheck::describe).distinct().toList(),
                loopback ? "Make the application bind to 0.0.0.0 or ::." : remedy(input, closed, reached));
    }

    private static String remedy(DiagnosisInput input, List<Listening> closed, Set<String> reached) {
        Map<Boolean, List<Pod>> pods = input.published().stream()
                .collect(Collectors.partitioningBy(pod ->
                        closed.stream().anyMatch(each -> each.target().pod().equals(DiagnosisInput.nameOf(pod)))));
        List<Pod> failing = requireNonNull(pods.get(true));
        if (failing.stream().noneMatch(Readiness::isPodReady)) {
            return "They are not Ready, and get connections because of the Service's publishNotReadyAddresses. Remove that field, or give the clients a Service without it.";
        }
        if (closed.stream()
                .noneMatch(each -> reached.stream()
                        .anyMatch(other -> other.endsWith(":" + each.target().port())))) {
            return "Set the Service's targetPort to the port that the application listens on.";
        }
        List<String> others = requireNonNull(pods.get(false)).stream()
                .flatMap(TargetPortCheck::containers)
                .toList();
        return "Other pods do listen there, so leave the targetPort as it is. "
                + (failing.stream().flatMap(TargetPortCheck::containers).noneMatch(others::contains)
                        ? "These pods run other containers: narrow the Service's selector to leave them out."
                        : "If these pods belong to another workload, narrow the Service's selector. If not, compare their settings with the others'.");
    }

    private static Stream<String> containers(Pod pod) {
        return pod.getSpec().getContainers().stream().map(Container::getName);
    }

    private static boolean starting(DiagnosisInput input, Listening seen) {
        Instant recently = input.now().minus(STARTING);
        boolean noPorts = seen.addresses().isEmpty() && seen.otherPorts().isEmpty();
        return input.published().stream()
                .filter(pod -> noPorts
                        && DiagnosisInput.nameOf(pod).equals(seen.target().pod()))
                .anyMatch(pod -> Instant.parse(pod.getStatus().getStartTime()).isAfter(recently));
    }

    private static String describe(Listening seen) {
        NodeInspectionSpec.Target target = seen.target();
        List<String> others = seen.otherPorts().stream().map(String::valueOf).toList();
        return seen.addresses().isEmpty()
                ? "%s has nothing on %s port %d, and listens on %s"
                        .formatted(target.pod(), target.protocol(), target.port(), Text.first(10, others))
                : "%s listens on port %d only at %s"
                        .formatted(target.pod(), target.port(), String.join(" and ", seen.addresses()));
    }
}
