package dev.flushpoint.diagnosis.hop;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Attempts;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.api.diagnosis.PodProbe.Result;
import dev.flushpoint.api.diagnosis.Requests;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.request.Addresses;
import java.net.InetAddress;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The backends that the agents met, and that take no new connections any more. One that exits fails the connections
 * that the nodes still send to it. A refused connection does not show its backend, and a later trace no longer meets
 * it, so only the departure itself can explain those failures.
 */
record DepartedBackends(List<String> ips) {
    static DepartedBackends of(DiagnosisInput input) {
        Set<InetAddress> staying = Stream.concat(
                        input.readyBackends().stream().flatMap(DiagnosisInput::ips),
                        input.endpoints()
                                .filter(DiagnosisInput::isReady)
                                .flatMap(endpoint -> endpoint.getAddresses().stream()))
                .flatMap(ip -> Addresses.parse(ip).stream())
                .collect(Collectors.toSet());
        return new DepartedBackends(input.answers().values().stream()
                .flatMap(DepartedBackends::met)
                .filter(address -> !staying.contains(Addresses.ipOf(address)))
                .map(Addresses::withoutPort)
                .distinct()
                .toList());
    }

    private static Stream<String> met(NodeInspectionStatus answer) {
        List<PodProbe> probes = Stream.of(
                        Stream.ofNullable(answer.view()).flatMap(view -> view.probes().stream()),
                        answer.attempts().stream().map(NodeInspectionStatus.Attempt::asProbe),
                        answer.entries().stream())
                .flatMap(Function.identity())
                .toList();
        // Only the counts have all of many backends. They also have whatever a wrong rule or a proxy leads to.
        boolean onlyBackendsAnswer = probes.stream()
                .noneMatch(probe -> probe.result() == Result.Intercepted || probe.result() == Result.WrongBackend);
        return Stream.of(
                        answer.listening().stream()
                                .map(each -> Addresses.withPort(
                                        each.target().address(), each.target().port())),
                        probes.stream()
                                .filter(probe -> probe.to() == Destination.Backend && probe.result() != Result.Withheld)
                                .map(PodProbe::address),
                        answer.requests().stream()
                                .filter(sent ->
                                        sent.to() == Destination.Backend && sent.ending() != Requests.Ending.Withheld)
                                .map(Requests::address),
                        answer.counts().stream()
                                .filter(count -> onlyBackendsAnswer && count.to() != Destination.DNS)
                                .flatMap(count -> count.backends().stream())
                                .filter(share -> share.failed() < share.sent())
                                .map(Attempts.Share::name))
                .flatMap(Function.identity());
    }

    boolean any() {
        return !ips.isEmpty();
    }

    /** Whether only some connections to one of the Service's addresses failed, and not at a backend that stayed. */
    boolean explain(PodProbe probe) {
        return any()
                && probe.to() != Destination.Backend
                && probe.intermittent()
                && (probe.backend() == null || Addresses.among(Addresses.withoutPort(probe.backend()), ips));
    }

    /** Reports failures that the departure may have caused, which leaves the result Unknown. */
    void report(Check.Report report, FindingType code, String failures) {
        report.add(
                code.unless(true),
                List.of(failures, "the backend at %s left during the diagnosis".formatted(Text.some(ips))),
                "A pod that is replaced needs a preStop sleep, to serve until the nodes have followed. If it was not replaced, find out why it stopped. Then run the diagnosis again.");
    }
}
