package dev.flushpoint.diagnosis.hop;

import static java.util.function.Predicate.not;
import static java.util.stream.Collectors.joining;

import dev.flushpoint.api.diagnosis.Attempts;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Cause.Kind;
import dev.flushpoint.api.diagnosis.Passage;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.api.diagnosis.PodProbe.Result;
import dev.flushpoint.api.diagnosis.Trace;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.Clients;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Request;
import dev.flushpoint.diagnosis.probe.Loss;
import dev.flushpoint.diagnosis.probe.ProbeResults;
import dev.flushpoint.diagnosis.probe.ProbeResults.Seen;
import dev.flushpoint.diagnosis.probe.TraceReader;
import dev.flushpoint.diagnosis.request.Addresses;
import io.fabric8.kubernetes.api.model.ServicePort;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reports the connections from pods to the Service. The finding's code is the cause that the trace showed. */
record PodConnections(DiagnosisInput input, Check.Report report) {
    private static final FindingType UNTRACED =
            FindingType.error("UnreachableFromPod", "A pod cannot reach the Service, and no trace shows why.");
    private static final FindingType MTU = FindingType.error(
            "LargePacketsLost",
            "The path's MTU is smaller than the pod's: connections open, and large requests or answers hang.");
    private static final FindingType SIDECAR =
            FindingType.info("ProxyOnPath", "A sidecar or another proxy takes the connections, and makes its own.");

    static final List<FindingType> CODES = Stream.concat(
                    Stream.of(Kind.values()).map(PodConnections::code), Stream.of(MTU, UNTRACED, SIDECAR))
            .toList();

    static FindingType code(Kind kind) {
        return FindingType.error(
                kind.name(),
                switch (kind) {
                    case DroppedByRule -> "A firewall rule stops the client's packets.";
                    case DroppedByChainPolicy -> "A firewall chain's default policy drops the client's packets.";
                    case StoppedBySysctl -> "A kernel setting stops the client's packets.";
                    case BadRoute -> "A route is missing, or discards the client's packets.";
                    case LinkBroken -> "An interface, a bridge port or a neighbour on the path does not work.";
                    case HairpinOff -> "A pod cannot reach itself through its own Service.";
                    case DroppedByKernel -> "The kernel drops the client's packets outside the firewall.";
                    case NotTranslated ->
                        "The Service's address is not translated to a backend's, or not translated back.";
                    case OutsideNodePortAddresses ->
                        "kube-proxy is set to open no NodePorts at the address that was tried.";
                    case TranslatedWrongly -> "A NAT rule gives the client's packets a wrong address.";
                    case NotMasqueraded -> "The client's packets leave the pod network with the pod's own address.";
                    case PacketLost -> "The client's packets leave one place and do not arrive at the next.";
                    case ConnectionRefused -> "The client's packets arrive, and the server refuses them.";
                });
    }

    /** Who probed which kinds of address. Empty if nobody did. */
    static Optional<String> extent(DiagnosisInput input) {
        List<Seen> all = Stream.concat(ProbeResults.of(input).stream(), ProbeResults.fromNodes(input))
                .filter(seen -> seen.to() != Destination.DNS && seen.probe().result() != Result.Withheld)
                .toList();
        long backends = reached(input, all.stream().map(Seen::probe));
        Stream<String> addresses = all.stream()
                .map(Seen::to)
                .distinct()
                .sorted()
                .map(to -> to == Destination.Backend
                        ? "%d of %d backends"
                                .formatted(backends, input.readyBackends().size())
                        : "the " + to);
        List<String> clients = all.stream().map(Seen::client).distinct().toList();
        return Optional.of("connections to %s, from %s"
                        .formatted(
                                addresses.collect(joining(" and ")),
                                clients.size() > 2 ? clients.size() + " pods or nodes" : String.join(" and ", clients)))
                .filter(_ -> !all.isEmpty());
    }

    /** How many backends were probed at their own addresses, or were counted. */
    private static long reached(DiagnosisInput input, Stream<PodProbe> probes) {
        return Stream.concat(
                        probes.filter(probe -> probe.to() == Destination.Backend)
                                .flatMap(probe -> input.podAt(probe.address()).map(DiagnosisInput::nameOf).stream()),
                        Loss.ofConnections(input).byPod().stream().map(Attempts.Share::name))
                .distinct()
                .count();
    }

    /** Whether the headline has named the only client. */
    private boolean namesOneClient() {
        return input.request().origin() == Request.Origin.Pod && input.clients().single();
    }

    /** Says what was not seen from a pod. That makes the result Unknown only if the diagnosis is about that pod. */
    void reportUntried() {
        ProbeResults.clientViews(input).forEach(this::reportUntried);
        input.readyBackends().stream()
                .flatMap(pod ->
                        Clients.sidecar(pod).map(sidecar -> DiagnosisInput.nameOf(pod) + " has " + sidecar).stream())
                .findFirst()
                .ifPresent(sidecar -> {
                    report.add(
                            SIDECAR,
                            sidecar + ", which accepts connections in the application's place",
                            "Check the mesh's own authorization and mutual TLS settings.");
                    report.missing(
                            null, "the backend " + sidecar + ", so it is not known whether the application is reached");
                });
    }

    private void reportUntried(ProbeResults.ClientView client) {
        Consumer<String> unseen = reason ->
                report.notChecked(client.node(), reason, input.clients().asked());
        String name = client.view().pod();
        List<PodProbe> probes = ProbeResults.of(input, client)
                .map(Seen::probe)
                .filter(probe -> probe.to() != Destination.DNS)
                .toList();
        Optional<PodProbe> intercepted = probes.stream()
                .filter(probe -> probe.result() == Result.Intercepted)
                .findFirst();
        if (client.view().failure() != null) {
            unseen.accept(
                    "nothing was sent from %s: %s".formatted(name, client.view().failure()));
        } else if (intercepted.isPresent()) {
            String proxy = Clients.sidecar(client.pod()).orElse("a proxy");
            PodProbe probe = intercepted.get();
            report.add(
                    SIDECAR,
                    "%s answered for %s at %s".formatted(proxy, probe.address(), probe.backend()),
                    "Check the proxy's own routes and log. If there should be no proxy, look for a REDIRECT rule in the pod and on its node.");
            unseen.accept("%s takes the connections of %s, so the path beyond it was not tried".formatted(proxy, name));
        } else if (input.clients().asked() && probes.stream().anyMatch(probe -> probe.result() == Result.Withheld)) {
            unseen.accept(
                    "the Service leads to addresses that are not pods of this namespace, and those are never probed");
        } else if (input.request().origin() == Request.Origin.Pod
                && input.request().way().entersFromOutside()
                && probes.isEmpty()) {
            unseen.accept(
                    "nothing was sent from %s, since an agent sends only to a node's address, or to one in the Service's status"
                            .formatted(name));
        } else if (input.clients().asked() && !input.external()) {
            unprobed(probes)
                    .ifPresent(what -> unseen.accept(
                            "%s probed no %s: that needs a TCP port or UDP port 53, an address family that the pod has, and a Ready backend that its node may use"
                                    .formatted(name, what)));
            if (input.spec().getPorts().stream().anyMatch(port -> !answers(port))) {
                report.skip(
                        null,
                        "UDP ports other than 53, and SCTP ports, are not probed, since no answer can be expected");
            }
        }
        reportLimits(client, probes);
    }

    private void reportLimits(ProbeResults.ClientView client, List<PodProbe> probes) {
        String name = client.view().pod();
        if (probes.stream().anyMatch(probe -> ProbeResults.maskedFromPolicies(input, client, probe))) {
            report.skip(
                    client.node(),
                    "the NodePort did not answer %s, which uses the ClusterIP: a policy sees a node's address there"
                            .formatted(name));
        }
        long unprobed = input.readyBackends().size() - reached(input, probes.stream());
        if (unprobed > 0 && unprobed < input.readyBackends().size()) {
            report.skip(
                    client.node(),
                    "%d of %d backends were not probed at their own addresses"
                            .formatted(unprobed, input.readyBackends().size()));
        }
        List<PodProbe> opened = probes.stream()
                .filter(probe -> probe.to() == Destination.Backend
                        && probe.protocol().equals("TCP")
                        && probe.result() == Result.Answered)
                .toList();
        if (!opened.isEmpty() && opened.stream().noneMatch(probe -> Boolean.TRUE.equals(probe.bothWays()))) {
            report.skip(
                    client.node(),
                    "no full-size packet was sent back to %s: that needs an agent on a backend's node, and a server that keeps an idle connection open"
                            .formatted(name));
        }
    }

    /** What must have been probed, and was not. The agent probes a limited number of a Service's ports. */
    private Optional<String> unprobed(List<PodProbe> probes) {
        Destination needed = input.destination();
        Set<Integer> probed = probes.stream()
                .filter(probe -> probe.to() == needed)
                .map(probe -> Addresses.portOf(probe.address()))
                .collect(Collectors.toSet());
        if (probed.isEmpty()) {
            return Optional.of(needed.name());
        }
        return input.spec().getPorts().stream()
                .filter(port -> needed == Destination.ClusterIP && answers(port) && !probed.contains(port.getPort()))
                .map(port -> "port " + port.getPort())
                .findFirst();
    }

    private boolean answers(ServicePort port) {
        return port.getProtocol().equals("TCP")
                || (port.getProtocol().equals("UDP") && (port.getPort() == 53 || Clients.udpEchoes(input)));
    }

    /** Returns whether any connection failed. */
    boolean reportFailures() {
        List<Seen> failures = ProbeResults.failures(input);
        List<Seen> toService =
                failures.stream().filter(seen -> seen.to() != Destination.DNS).toList();
        Optional<TraceReader.Result> traced = TraceReader.read(input, toService);
        Cause cause = traced.map(TraceReader.Result::cause).orElse(null);
        boolean anotherCause = cause != null && !cause.couldBeAPolicy();
        List<Seen> notByPolicy = toService.stream()
                .filter(seen -> anotherCause || !seen.deniedByPolicy())
                .toList();
        if (toService.isEmpty()) {
            SlowBackends.report(
                    Loss.ofConnections(input).byPod().stream()
                            .collect(Collectors.toMap(Attempts.Share::name, pod -> pod.medianMicros() / 1_000)),
                    Duration.ofMillis(100),
                    Duration.ofMillis(300),
                    "to connect",
                    report);
        }
        if (notByPolicy.isEmpty()) {
            if (!toService.isEmpty()) {
                report.skip(null, "a NetworkPolicy denies the pod's connections");
            }
            return !toService.isEmpty();
        }
        if (cause == null) {
            DepartedBackends departed = DepartedBackends.of(input);
            String where = "on %s, %s".formatted(notByPolicy.getFirst().node(), summary(failures));
            if (notByPolicy.stream().map(Seen::probe).allMatch(departed::explain)) {
                departed.report(report, UNTRACED, where);
                return true;
            }
            String why = traced.isPresent() ? "every connection then worked in the trace" : TraceReader.whyNone(input);
            boolean large = notByPolicy.getFirst().probe().result() == Result.LargePacketLost;
            boolean losesHandshakes = notByPolicy.stream()
                    .map(Seen::probe)
                    .anyMatch(probe -> probe.intermittent() && !probe.result().afterHandshake());
            boolean mild = (traced.isPresent() && !losesHandshakes)
                    || notByPolicy.stream().allMatch(seen -> mayPass(seen.probe()));
            report.add(
                    (large ? MTU : UNTRACED).unless(mild),
                    List.of(where, why),
                    traced.isPresent()
                            ? "The failure comes and goes. Run the diagnosis again, with --for 60s."
                            : "Ask an administrator about the node's firewall, routes and MTU.");
            return true;
        }
        reportCause(traced.orElseThrow(), cause, failures);
        return true;
    }

    private void reportCause(TraceReader.Result traced, Cause cause, List<Seen> failures) {
        PodProbe probe = traced.trace().probe();
        boolean large = probe.result() == Result.LargePacketLost;
        List<String> evidence = new ArrayList<>();
        if (large) {
            evidence.add("a packet of %d bytes, the MTU that the pods use, is lost where a small one passes"
                    .formatted(probe.fullSize()));
        }
        evidence.add(traced.evidence(!namesOneClient()));
        List<Seen> others = failures.stream().filter(not(traced::isOf)).toList();
        if (!others.isEmpty()) {
            evidence.add("also, " + summary(others));
        }
        boolean mild = echoNeverSent(traced.trace())
                || (!input.clients().asked() && cause.enforcesAPolicy())
                || (mayPass(probe) && cause.kind() != Kind.TranslatedWrongly);
        report.add(
                (large ? MTU : code(cause.kind())).unless(mild),
                evidence,
                left(probe) && cause.kind() != Kind.TranslatedWrongly
                        ? "That backend has left since. Run the diagnosis again."
                        : large && cause.kind() == Kind.PacketLost
                                ? "Raise the MTU of what lies between, or lower the pods' MTU in the CNI's configuration."
                                : traced.remedy());
    }

    /** The echo of a test segment comes from an agent, which a busy node can hold up. */
    private static boolean echoNeverSent(Trace trace) {
        List<Passage> replies = trace.passages().stream()
                .filter(passage -> passage.direction() == Passage.Direction.Reply)
                .toList();
        return trace.probe().result().afterHandshake()
                && replies.size() == 1
                && replies.getFirst().end() == Passage.End.NotSeen;
    }

    /** One failure for each client and kind of address. */
    private String summary(List<Seen> failures) {
        Map<String, String> first = new LinkedHashMap<>();
        failures.forEach(seen -> first.putIfAbsent(seen.client() + seen.to(), seen.text(!namesOneClient())));
        long backends = failures.stream()
                .filter(seen -> seen.to() == Destination.Backend)
                .flatMap(seen -> input.podAt(seen.probe().address()).stream())
                .distinct()
                .count();
        return first.values().stream().limit(4).collect(joining(", "))
                + (backends > 1 ? " (%d backends failed in all)".formatted(backends) : "");
    }

    /**
     * Whether the failure may be intended or pass by itself: its backend has left, or it went through a NodePort, where
     * policies may see the node's address in place of the client's or the backend's.
     */
    private boolean mayPass(PodProbe probe) {
        return left(probe)
                || (probe.to() == Destination.NodePort
                        && input.request().way().to() == null
                        && ProbeResults.clientViews(input).stream()
                                .anyMatch(client -> input.mayBeGuarded(client.pod())));
    }

    private boolean left(PodProbe probe) {
        return probe.backend() != null
                && input.selects()
                && input.podAt(probe.backend())
                        .filter(pod -> input.stillReady(DiagnosisInput.nameOf(pod)))
                        .isEmpty();
    }
}
