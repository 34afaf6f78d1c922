package dev.flushpoint.diagnosis.hop;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.KernelAccount;
import dev.flushpoint.api.diagnosis.KernelAccount.Connections;
import dev.flushpoint.api.diagnosis.KernelAccount.Idle;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.probe.Loss;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Checks what the kernels counted, and the application's own connections. Other traffic raises the counters too, so one
 * is a cause only if this client's connections suffered in the way that it explains.
 */
public final class TrafficCheck extends Check {
    /** A connection pool keeps its connections idle for longer. */
    private static final long SHORT_TIMEOUT_SECONDS = 60;

    private static final long SATURATED = 50;
    /** A single one of each can be a coincidence. */
    private static final int SEVERAL = 2;

    private final FindingType acceptQueue = error(
            "AcceptQueueOverflows",
            "A backend does not accept connections fast enough, and its kernel drops new ones.");
    private final FindingType bandwidth =
            error("BandwidthLimited", "A bandwidth limit on a pod's interface holds its packets back.");
    private final FindingType invalid = error(
            "ConntrackInvalid",
            "Conntrack finds some of the connections' packets invalid and does not translate them, so the connections are reset.");
    private final FindingType idleLost =
            error("IdleConnectionsLost", "The path forgets a connection that has been idle for a short time.");
    private final FindingType udpBuffer = error(
            "UdpBufferOverflows",
            "A backend does not read its UDP socket fast enough, and its kernel drops datagrams.");
    private final FindingType applicationFails = error(
            "ApplicationConnectionsFail",
            "The application's own connections are reset or get no answer, and the probes' are not.");
    private final FindingType countersRose =
            info("KernelCountersRose", "Counters of drops rose during the diagnosis. Other traffic raises them too.");

    private record Place(String node, KernelAccount account) {
        String name() {
            return requireNonNullElse(account.pod(), node);
        }
    }

    @Override
    public boolean applies(DiagnosisInput input) {
        return input.request().watched().isPositive() || !places(input).isEmpty();
    }

    private static List<Place> places(DiagnosisInput input) {
        return input.answers().entrySet().stream()
                .flatMap(node -> node.getValue().kernel().stream().map(account -> new Place(node.getKey(), account)))
                .toList();
    }

    /** A connection passes two nodes, so the largest count stands for all. */
    private static int most(List<Place> places, ToIntFunction<Connections> count) {
        return places.stream()
                .flatMap(place -> Optional.ofNullable(place.account.connections()).stream())
                .mapToInt(count)
                .max()
                .orElse(0);
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        List<Place> places = places(input);
        Loss loss = Loss.ofConnections(input);
        report.checked(extent(input, places));
        // What stops every connection is none of these.
        boolean down = loss.sent() > 0 && loss.failed() == loss.sent();
        boolean explained = !down
                && (shaped(input, places, loss, report)
                        || overflows(places, loss, report)
                        || resets(places, report)
                        || idle(places, DepartedBackends.of(input), report));
        if (explained) {
            return;
        }
        if (!input.ports("UDP").isEmpty()) {
            report.add(
                    udpBuffer.unless(true),
                    places.stream()
                            .filter(place -> place.account.pod() != null
                                    && !input.clients().isOn(place.node)
                                    && place.account.rise(KernelAccount.UDP_BUFFER_ERRORS) > 0)
                            .map(place -> "%s rose by %d in %s"
                                    .formatted(
                                            KernelAccount.UDP_BUFFER_ERRORS,
                                            place.account.rise(KernelAccount.UDP_BUFFER_ERRORS),
                                            place.name()))
                            .toList(),
                    "Give the application more CPU, or a larger receive buffer with SO_RCVBUF and net.core.rmem_max.");
        }
        int unanswered = most(places, Connections::unanswered);
        if (unanswered > 0 && loss.failed() == 0 && input.clients().asked()) {
            report.add(
                    applicationFails.unless(true),
                    "%d of %d connections got no answer".formatted(unanswered, most(places, Connections::seen)),
                    "Check whether the application uses another port of the pods, or addresses of pods that have left.");
        }
        if (loss.failed() > 0 ? !down : input.request().watched().isPositive()) {
            report.add(
                    countersRose,
                    places.stream()
                            .filter(place -> !place.account.rose().isEmpty())
                            .map(place -> "%s: %s"
                                    .formatted(
                                            place.name(),
                                            place.account.rose().entrySet().stream()
                                                    .map(counter -> counter.getKey() + " +" + counter.getValue())
                                                    .collect(Collectors.joining(", "))))
                            .toList(),
                    "None is known to be this client's. `nstat` and `conntrack -S` show whether they go on rising.");
        }
    }

    private static String extent(DiagnosisInput input, List<Place> places) {
        long pods = places.stream().filter(place -> place.account.pod() != null).count();
        String counters = "the kernel's counters on %s and in %s"
                .formatted(Text.count(places.size() - (int) pods, "node"), Text.count((int) pods, "pod"));
        if (!input.request().watched().isPositive()) {
            return counters + "; --for also watches the application's connections";
        }
        List<Idle> held =
                places.stream().flatMap(place -> place.account.idle().stream()).toList();
        return "%s; %s for %s%s, with those held idle, of which %d were reset"
                        .formatted(
                                counters,
                                Text.count(most(places, Connections::seen), "connection"),
                                Durations.format(input.request().watched()),
                                most(places, seen -> seen.sampled() ? 1 : 0) > 0 ? " in a sample of the table" : "",
                                most(places, Connections::reset))
                + held.stream()
                        .filter(each -> !each.closed())
                        .map(Idle::seconds)
                        .max(Long::compare)
                        .map("; one was still open after %ds"::formatted)
                        .orElse("; none stayed open to be tested")
                + shortestTimeout(places)
                        .map(place -> "; conntrack keeps one for about %ds"
                                .formatted(requireNonNull(place.account.connections())
                                        .timeoutSeconds()))
                        .orElse("");
    }

    private static Optional<Place> shortestTimeout(List<Place> places) {
        return places.stream()
                .filter(place -> place.account.connections() != null
                        && place.account.connections().timeoutSeconds() != null)
                .min(Comparator.comparingLong(place -> requireNonNull(
                        requireNonNull(place.account.connections()).timeoutSeconds())));
    }

    private boolean shaped(DiagnosisInput input, List<Place> places, Loss loss, Report report) {
        int held = places.stream()
                .mapToInt(place -> place.account.idle().size())
                .max()
                .orElse(0);
        List<String> evidence = new ArrayList<>();
        for (Place place : places) {
            place.account.shapers().stream()
                    .filter(shaper -> shaper.withheld() >= SATURATED
                            && (loss.failed() > 0 || most(places, Connections::seen) > held))
                    .forEach(shaper ->
                            evidence.add("for %s, the qdisc %s held packets back %d times, and passed %d kbit/s%s"
                                    .formatted(
                                            place.name(),
                                            shaper.qdisc(),
                                            shaper.withheld(),
                                            shaper.bitsPerSecond() / 1_000,
                                            annotations(input, place.name()))));
        }
        // A short diagnosis cannot tell its own probes from the traffic that fills the limit.
        report.add(
                bandwidth.unless(!input.request().watched().isPositive()),
                evidence,
                "This may be intended. If not, raise or remove the pod's bandwidth annotation, and replace the pod.");
        return !evidence.isEmpty();
    }

    private static String annotations(DiagnosisInput input, String name) {
        return Stream.concat(input.clients().pods().stream(), input.pods().stream())
                .filter(pod -> DiagnosisInput.qualifiedNameOf(pod).equals(name))
                .limit(1)
                .flatMap(pod -> pod.getMetadata().getAnnotations().entrySet().stream())
                .filter(each -> each.getKey().matches("kubernetes.io/(in|e)gress-bandwidth"))
                .map(each ->
                        Text.printable(", as its annotation %s=%.20s asks".formatted(each.getKey(), each.getValue())))
                .collect(Collectors.joining());
    }

    private boolean overflows(List<Place> places, Loss loss, Report report) {
        List<String> evidence = loss.byPod().stream()
                .filter(pod -> pod.failed() > 0)
                .flatMap(pod -> places.stream()
                        .filter(place -> place.name().endsWith("/" + pod.name())
                                && place.account.rise(KernelAccount.LISTEN_OVERFLOWS) > 0)
                        .map(place -> "%d of %d connections to %s failed, and its %s rose by %d"
                                .formatted(
                                        pod.failed(),
                                        pod.sent(),
                                        pod.name(),
                                        KernelAccount.LISTEN_OVERFLOWS,
                                        place.account.rise(KernelAccount.LISTEN_OVERFLOWS))))
                .toList();
        report.add(
                acceptQueue,
                evidence,
                "Find out why the application stops accepting, such as a pause for garbage collection or a CPU limit. A larger listen backlog, with net.core.somaxconn, lets it ride that out.");
        return !evidence.isEmpty();
    }

    /**
     * An untranslated packet comes from an address that its receiver has no connection with, and is answered with a
     * reset.
     */
    private boolean resets(List<Place> places, Report report) {
        List<String> nodes = places.stream()
                .filter(place -> place.account.rise(KernelAccount.CONNTRACK_INVALID) >= SEVERAL
                        && place.account.connections() != null)
                .map(place -> "conntrack's invalid rose by %d on %s"
                        .formatted(place.account.rise(KernelAccount.CONNTRACK_INVALID), place.node))
                .toList();
        Optional<Place> stray = places.stream()
                .filter(place -> place.account.rise(KernelAccount.STRAY_RESETS) >= SEVERAL)
                .findFirst();
        int reset = most(places, Connections::reset);
        if (reset < Math.max(SEVERAL, most(places, Connections::seen) / 20) || nodes.isEmpty() || stray.isEmpty()) {
            return false;
        }
        List<String> evidence = new ArrayList<>();
        evidence.add("%d of %d connections were reset".formatted(reset, most(places, Connections::seen)));
        evidence.add("%s reset %d packets of no connection"
                .formatted(stray.get().name(), stray.get().account.rise(KernelAccount.STRAY_RESETS)));
        evidence.addAll(nodes);
        report.add(
                invalid,
                evidence,
                "Look for what reorders or rewrites the packets between the nodes. kube-proxy's --conntrack-tcp-be-liberal makes conntrack accept those outside the window.");
        return true;
    }

    private boolean idle(List<Place> places, DepartedBackends departed, Report report) {
        List<String> evidence = new ArrayList<>();
        shortestTimeout(places).ifPresent(place -> {
            Connections seen = requireNonNull(place.account.connections());
            if (requireNonNull(seen.timeoutSeconds()) <= SHORT_TIMEOUT_SECONDS) {
                evidence.add("conntrack on %s forgets an idle connection within %ds, as %s sets"
                        .formatted(place.node, seen.timeoutSeconds(), seen.timeoutSetBy()));
            }
        });
        boolean known = !evidence.isEmpty();
        places.stream()
                .flatMap(place -> place.account.idle().stream())
                .filter(Idle::lost)
                .map(Idle::seconds)
                .min(Long::compare)
                .ifPresent(seconds -> evidence.add("one that was idle for %ds was lost".formatted(seconds)));
        if (!known && !evidence.isEmpty() && departed.any()) {
            departed.report(report, idleLost, evidence.getFirst());
            return true;
        }
        report.add(
                idleLost,
                evidence,
                (known ? "Raise that timeout" : "Look for a firewall or NAT between the nodes with so short a timeout")
                        + ", or have the application send TCP keep-alives more often than that.");
        return !evidence.isEmpty();
    }
}
