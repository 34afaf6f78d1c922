package dev.flushpoint.diagnosis;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Cause.Kind;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.Passage;
import dev.flushpoint.api.diagnosis.Passage.Direction;
import dev.flushpoint.api.diagnosis.Passage.End;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.Trace;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.api.diagnosis.TraceReport.Observation;
import dev.flushpoint.api.diagnosis.TraceReport.Role;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Joins the nodes' parts of a trace into one way, from the client to the backend and back, and finds where it ended.
 */
public final class TraceReader {
    private final DiagnosisInput input;
    private final NodeInspectionSpec sender;
    private final PodProbe probe;
    private final List<Passage> passages = new ArrayList<>();
    /** The places since the last sighting that were not traced. */
    private final List<String> untraced = new ArrayList<>();

    private @Nullable Observation previous;
    private @Nullable Located change;

    /** A network namespace on the packet's way. */
    private record Place(String node, Role role) {}

    private record Located(Passage at, Cause cause) {}

    /**
     * @param client the pod that sent the probe, or its node
     * @param node where the fix is to be made
     */
    record Result(Trace trace, String client, PodProbe asked, String node) {
        @Nullable
        Cause cause() {
            return trace.cause();
        }

        boolean isOf(ProbeResults.Seen seen) {
            return seen.client().equals(client) && seen.probe().equals(asked);
        }

        /** @param withClient false if the reader has named the client already */
        String evidence(boolean withClient) {
            return "%s (traced %sto %s %s/%s)"
                    .formatted(
                            trace.ending(),
                            withClient ? "from " + client + " " : "",
                            asked.to(),
                            asked.address(),
                            asked.protocol());
        }

        String remedy() {
            Cause cause = requireNonNull(cause());
            return cause.command() == null
                    ? cause.advice()
                    : "On %s, run `%s`. %s".formatted(node, cause.command(), cause.advice());
        }
    }

    private TraceReader(DiagnosisInput input, NodeInspectionSpec sender, PodProbe probe) {
        this.input = input;
        this.sender = sender;
        this.probe = probe;
    }

    /** Empty if no packet was traced. {@link #whyNone} then says why. */
    static Optional<Result> read(DiagnosisInput input) {
        return read(input, input.trace().showsNodes());
    }

    private static Optional<Result> read(DiagnosisInput input, boolean showsNodes) {
        return Optional.ofNullable(input.trace().sender())
                .flatMap(sender -> report(input, sender.node())
                        .filter(sent -> sent.probe().result() != PodProbe.Result.Withheld)
                        .map(sent -> new TraceReader(input, sender, sent.probe()).result(!showsNodes)));
    }

    /** The cause and the fix in full, for the operator's log when the status may not show them. */
    public static Optional<String> forTheLog(DiagnosisInput input) {
        return read(input, true)
                .filter(found -> found.cause() != null)
                .map(found -> found.evidence(true) + ". " + found.remedy());
    }

    static String whyNone(DiagnosisInput input) {
        NodeInspectionSpec sender = input.trace().sender();
        if (!input.trace().enabled()) {
            return "tracing is turned off by the chart's diagnosis.trace";
        }
        return sender == null || read(input).isPresent()
                ? "only one failure is traced, so fix the other first"
                : "%s did not trace: %s".formatted(sender.node(), failure(input, sender.node()));
    }

    private static Optional<TraceReport> report(DiagnosisInput input, String node) {
        return Optional.ofNullable(input.trace().parts().get(node)).map(NodeInspectionStatus::trace);
    }

    private static String failure(DiagnosisInput input, String node) {
        NodeInspectionStatus part = input.trace().parts().get(node);
        return part == null
                ? "it was not asked"
                : requireNonNullElse(part.failure(), "its agent did not answer in time");
    }

    /** @param hidden whether to leave out the nodes' rules, routes and settings */
    private Result result(boolean hidden) {
        PacketSpec packets = requireNonNull(sender.packets());
        String client =
                packets.client() == null ? sender.node() : packets.client().pod() + " on " + sender.node();
        PodProbe asked = requireNonNull(packets.trace()).probe();
        if (!probe.result().failed()) {
            return new Result(
                    new Trace(probe, List.of(), "every traced connection worked", null), client, asked, sender.node());
        }
        Located end = follow();
        // A rule's verdict is certain. Any other loss can be the consequence of an earlier change to the packet.
        boolean certain = EnumSet.of(Kind.DroppedByRule, Kind.DroppedByChainPolicy, Kind.TranslatedWrongly)
                .contains(end.cause().kind());
        Located found = change == null || certain ? end : change;

        Cause cause = hidden && (foreign(found.at()) || found.cause().kind() == Kind.PacketLost)
                ? withheld(found)
                : found.cause();
        String packet = found.at().direction() == Direction.Request ? "the request" : "the reply";
        String ending = cause.kind() == Kind.PacketLost && !hidden
                ? packet + " " + cause.what()
                : "%s failed %s %s: %s%s"
                        .formatted(
                                packet,
                                found.at().pod() == null ? "on" : "in",
                                found.at().place(),
                                cause.what(),
                                cause.owner() == null ? "" : ". It belongs to " + cause.owner());
        List<Passage> shown = passages.stream()
                .map(each -> hidden && foreign(each)
                        ? new Passage(each.node(), each.pod(), each.direction(), List.of(), each.end(), null)
                        : each)
                .toList();
        return new Result(
                new Trace(probe, shown, ending, cause),
                client,
                asked,
                found.at().node());
    }

    /** Whether the place is a node, or a pod that is neither the client nor in the Service's namespace. */
    private boolean foreign(Passage place) {
        String pod = place.pod();
        return pod == null || !(pod.equals(input.clients().name()) || pod.startsWith(input.namespace() + "/"));
    }

    private static Cause withheld(Located found) {
        return new Cause(
                found.cause().kind(),
                "this install does not show a node's rules and settings",
                null,
                null,
                "An administrator finds the cause and the fix in the operator's log.");
    }

    private Located follow() {
        List<Place> way = way();
        return walk(way, Direction.Request)
                .or(() -> walk(way.reversed(), Direction.Reply))
                .orElseGet(this::cameBack);
    }

    private List<Place> way() {
        List<Place> way =
                new ArrayList<>(List.of(new Place(sender.node(), Role.Client), new Place(sender.node(), Role.Node)));
        way.removeIf(place -> observation(place, Direction.Request).isEmpty());
        input.podAt(probe.finalAddress()).ifPresent(backend -> {
            String node = backend.getSpec().getNodeName();
            if (!node.equals(sender.node())) {
                way.add(new Place(node, Role.Node));
            }
            if (!Clients.hostNetwork(backend)) {
                way.add(new Place(node, Role.Backend));
            }
        });
        return way;
    }

    private Optional<Observation> observation(Place place, Direction direction) {
        return report(input, place.node()).stream()
                .flatMap(part -> part.observations().stream())
                .filter(seen -> seen.role() == place.role() && seen.passage().direction() == direction)
                .findFirst();
    }

    /** Empty if the packet got to the end of this direction, as far as was traced. */
    private Optional<Located> walk(List<Place> way, Direction direction) {
        for (int i = 0; i < way.size(); i++) {
            Observation here = observation(way.get(i), direction).orElse(null);
            if (here == null) {
                String node = way.get(i).node();
                untraced.add(
                        report(input, node).isPresent()
                                ? "the backend pod was not traced"
                                : "%s was not traced, since %s".formatted(node, failure(input, node)));
                continue;
            }
            passages.add(here.passage());
            if (here.passage().end() == End.NotSeen) {
                // An eBPF program or an ipvlan interface takes a packet past a node's hooks.
                boolean seenLater = way.stream()
                        .skip(i + 1L)
                        .flatMap(later -> observation(later, direction).stream())
                        .anyMatch(later -> later.passage().end() != End.NotSeen);
                if (seenLater) {
                    continue;
                }
                return Optional.of(lostBefore(here));
            }
            if (change == null && here.change() != null) {
                change = new Located(here.passage(), here.change());
            }
            if (here.cause() != null) {
                return Optional.of(new Located(here.passage(), here.cause()));
            }
            previous = here;
            untraced.clear();
        }
        return Optional.empty();
    }

    private Located lostBefore(Observation next) {
        Observation last = previous;
        boolean turned =
                last != null && last.passage().direction() != next.passage().direction();
        if (last != null && last.passage().end() == End.Delivered && !turned) {
            String address = DiagnosisInput.ipOf(probe.finalAddress()).getHostAddress();
            return at(
                    last,
                    Kind.BadRoute,
                    "it was delivered there and not passed on, since a local address or route covers its destination",
                    "Find that with `ip route show table local match %s`, and remove it.".formatted(address));
        }
        // The sender often sees only the consequence of the receiver's fault, such as an unanswered ARP request.
        if (next.suspect() != null) {
            return new Located(next.passage(), next.suspect());
        }
        if (last == null) {
            return at(
                    next,
                    Kind.DroppedByKernel,
                    "the kernel did not send it (%s)".formatted(requireNonNullElse(probe.error(), "with no error")),
                    "Look for an eBPF program on the pod's sockets, with `bpftool cgroup tree`.");
        }
        if (last.suspect() != null) {
            return new Located(last.passage(), last.suspect());
        }
        if (last.passage().end() == End.Delivered) {
            return at(
                    last,
                    Kind.DroppedByKernel,
                    "it reached the server's socket, and no reply was sent",
                    "Check that the application is running and answers, and read its log.");
        }
        Stream<String> blind = Stream.of(last, next)
                .map(seen -> seen.passage().node())
                .distinct()
                .flatMap(node -> report(input, node).stream())
                .flatMap(part -> part.blindSpots().stream());
        String unseen = Stream.of(
                        untraced.stream(),
                        Stream.ofNullable(next.passage().detail()),
                        blind,
                        otherGateway(last.passage(), next.passage()).stream())
                .flatMap(notes -> notes)
                .distinct()
                .map(note -> ". Note that " + note)
                .collect(joining());
        String lost = turned
                ? "no reply came back"
                : "never arrived at " + next.passage().place();
        return at(
                last,
                Kind.PacketLost,
                "left %s %s, and %s%s"
                        .formatted(last.passage().place(), last.passage().detail(), lost, unseen),
                last.passage().node().equals(next.passage().node()) && !turned
                        ? "Both are on one node. Check that route, and the bridge and interfaces between the two, with `ip -d link` and `bridge -d link`."
                        : "Check that route, and what lies between the two: a security group, a switch, a tunnel's port, or a source address check.");
    }

    /** A route to a pod range usually has that range's node as its gateway. */
    private Optional<String> otherGateway(Passage left, Passage awaited) {
        Matcher route = Pattern.compile("/\\d+ via (\\S+) ").matcher(String.valueOf(left.detail()));
        List<String> addresses = Stream.concat(
                        input.podAt(probe.finalAddress()).stream(),
                        Stream.ofNullable(input.clients().from()))
                .filter(pod -> awaited.node().equals(pod.getSpec().getNodeName()))
                .flatMap(pod -> pod.getStatus().getHostIPs().stream())
                .map(address -> address.getIp())
                .distinct()
                .toList();
        boolean elsewhere = !left.node().equals(awaited.node())
                && !addresses.isEmpty()
                && !String.valueOf(left.detail()).contains("tunnel")
                && route.find()
                && !addresses.contains(route.group(1));
        return elsewhere
                ? Optional.of("the route's gateway %s is not %s, which is at %s"
                        .formatted(route.group(1), awaited.node(), String.join(" and ", addresses)))
                : Optional.empty();
    }

    /** The reply reached the client, and yet the probe failed. */
    private Located cameBack() {
        Observation last = requireNonNull(previous);
        if (probe.result() == PodProbe.Result.Refused) {
            Passage server = passages.stream()
                    .filter(each -> each.direction() == Direction.Request)
                    .toList()
                    .getLast();
            return new Located(
                    server,
                    new Cause(
                            Kind.ConnectionRefused,
                            "%s refused it".formatted(probe.finalAddress()),
                            null,
                            null,
                            "Check that the application listens on that port."));
        }
        return last.suspect() != null
                ? new Located(last.passage(), last.suspect())
                : at(
                        last,
                        Kind.DroppedByKernel,
                        "it arrived too late, or the client's kernel did not accept it",
                        "Check the latency between the nodes, and `nstat` in the pod.");
    }

    private static Located at(Observation seen, Kind kind, String what, String advice) {
        return new Located(seen.passage(), new Cause(kind, what, null, null, advice));
    }
}
