package dev.flushpoint.diagnosis.probe;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.Cause.Kind;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.Passage;
import dev.flushpoint.api.diagnosis.Passage.Direction;
import dev.flushpoint.api.diagnosis.Passage.End;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.Trace;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.api.diagnosis.TraceReport.Observation;
import dev.flushpoint.api.diagnosis.TraceReport.Role;
import dev.flushpoint.diagnosis.input.Clients;
import dev.flushpoint.diagnosis.request.Addresses;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Follows a traced connection from the client to the backend and back, and finds where it ended. */
public final class TraceWalk {
    private final Map<String, NodeInspectionStatus> parts;
    private final String sender;
    private final @Nullable String entry;
    private final PodProbe probe;
    private final Optional<Pod> backendPod;
    private final @Nullable Pod clientPod;
    private final List<Passage> passages = new ArrayList<>();

    /** The places since the last sighting that were not traced. */
    private final List<String> untraced = new ArrayList<>();

    private @Nullable Observation previous;
    private @Nullable Located change;
    private @Nullable Place changedAt;

    /** A network namespace on the packet's way. */
    private record Place(String node, Role role) {}

    record Located(Passage at, Cause cause) {
        /** Says where the connection failed, and by what. */
        String ending() {
            if (cause.kind() == Kind.PacketLost) {
                return packet() + " " + cause.what();
            }
            String owner = cause.owner() == null ? "" : ". It belongs to " + cause.owner();
            return "%s failed %s %s: %s%s"
                    .formatted(packet(), at.pod() == null ? "on" : "in", at.place(), cause.what(), owner);
        }

        private String packet() {
            return at.direction() == Direction.Request ? "the request" : "the reply";
        }
    }

    /**
     * @param parts by node, the status of each of the trace's inspections
     * @param sender the client's node
     * @param entry the node whose address was probed, if that is another
     */
    TraceWalk(
            Map<String, NodeInspectionStatus> parts,
            String sender,
            @Nullable String entry,
            PodProbe probe,
            Optional<Pod> backendPod,
            @Nullable Pod clientPod) {
        this.parts = parts;
        this.sender = sender;
        this.entry = entry;
        this.probe = probe;
        this.backendPod = backendPod;
        this.clientPod = clientPod;
    }

    /** Reads a failed connection that was traced on the client's node alone. */
    public static Trace onOneNode(String node, TraceReport report) {
        TraceWalk walk = new TraceWalk(
                Map.of(node, NodeInspectionStatus.traced(report)), node, null, report.probe(), Optional.empty(), null);
        return walk.trace(walk.follow());
    }

    /** Reads a connection from outside of which only the first packet was traced, on the node where it arrived. */
    public static Trace ofArrival(PodProbe probe, Observation seen) {
        String way = seen.passage().end() == End.Delivered ? "was delivered on" : "left";
        Cause cause = Stream.of(seen.cause(), seen.change(), seen.suspect())
                .filter(Objects::nonNull)
                .findFirst()
                .orElseGet(() -> Cause.of(
                        Kind.PacketLost,
                        "%s %s %s, and no reply came back"
                                .formatted(
                                        way,
                                        seen.passage().place(),
                                        requireNonNullElse(seen.passage().detail(), "itself")),
                        "Check the way from that node to the backend, and the backend's way back."));
        return new Trace(probe, List.of(seen.passage()), new Located(seen.passage(), cause).ending(), cause);
    }

    static Optional<TraceReport> report(Map<String, NodeInspectionStatus> parts, String node) {
        return Optional.ofNullable(parts.get(node)).map(NodeInspectionStatus::trace);
    }

    /** Why a node has no report. */
    static String failure(Map<String, NodeInspectionStatus> parts, String node) {
        NodeInspectionStatus part = parts.get(node);
        return part == null
                ? "it was not asked"
                : requireNonNullElse(part.failure(), "its agent did not answer in time");
    }

    /** The packet's way up to where {@link #follow} found its end. */
    Trace trace(Located end) {
        return new Trace(probe, passages, end.ending(), end.cause());
    }

    /** Where the connection failed, and why. */
    Located follow() {
        List<Place> way = way();
        Located end = walk(way, Direction.Request)
                .or(() -> walk(way.reversed(), Direction.Reply))
                .orElseGet(this::cameBack);
        // A rule's verdict is certain. Any other loss can be the consequence of an earlier change to the packet.
        boolean certain = EnumSet.of(Kind.DroppedByRule, Kind.DroppedByChainPolicy, Kind.TranslatedWrongly)
                .contains(end.cause().kind());
        return change == null
                        || certain
                        || !explains(change.cause().kind(), end.cause().kind())
                ? end
                : change;
    }

    /** Many clusters masquerade nothing on purpose. That is the cause only where the pod's address found no way. */
    private boolean explains(Kind changed, Kind loss) {
        return changed != Kind.NotMasqueraded
                || (!probe.result().afterHandshake()
                        && EnumSet.of(Kind.PacketLost, Kind.BadRoute, Kind.StoppedBySysctl)
                                .contains(loss));
    }

    private List<Place> way() {
        List<Place> way = new ArrayList<>(List.of(new Place(sender, Role.Client), new Place(sender, Role.Node)));
        way.removeIf(place -> observation(place, Direction.Request).isEmpty());

        if (entry != null) {
            way.add(new Place(entry, Role.Node));
        }
        backendPod.ifPresent(backend -> {
            String node = backend.getSpec().getNodeName();
            if (!node.equals(sender) && !node.equals(entry)) {
                way.add(new Place(node, Role.Node));
            }
            if (!Clients.hostNetwork(backend)) {
                way.add(new Place(node, Role.Backend));
            }
        });
        return way;
    }

    private Optional<Observation> observation(Place place, Direction direction) {
        return report(parts, place.node()).stream()
                .flatMap(part -> part.observations().stream())
                .filter(seen -> seen.role() == place.role() && seen.passage().direction() == direction)
                .findFirst();
    }

    /** Empty if the packet got to the end of this direction, as far as was traced. */
    private Optional<Located> walk(List<Place> way, Direction direction) {
        for (int i = 0; i < way.size(); i++) {
            Observation here = observation(way.get(i), direction).orElse(null);
            if (here != null && changeWorked(here, way.subList(0, i + 1))) {
                change = null;
            }
            if (here == null) {
                String node = way.get(i).node();
                untraced.add(
                        report(parts, node).isPresent()
                                ? "the backend pod was not traced"
                                : "%s was not traced, since %s".formatted(node, failure(parts, node)));
                continue;
            }
            passages.add(here.passage());
            if (here.passage().end() == End.NotSeen) {
                // An eBPF program, an ipvlan interface or a pod's loopback takes a packet past a node's hooks.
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
                changedAt = way.get(i);
            }
            if (here.cause() != null) {
                return Optional.of(new Located(here.passage(), here.cause()));
            }
            previous = here;
            untraced.clear();
        }
        return Optional.empty();
    }

    /**
     * A new address did no harm if a reply came back through the place that gave it, unless the reply was a refusal. A
     * low TTL did none if the packet arrived.
     *
     * @param passed the places so far, in this passage's direction
     */
    private boolean changeWorked(Observation here, List<Place> passed) {
        if (change == null || here.passage().end() == End.NotSeen) {
            return false;
        }
        return EnumSet.of(Kind.TranslatedWrongly, Kind.NotMasqueraded)
                        .contains(change.cause().kind())
                ? here.passage().direction() == Direction.Reply
                        && passed.contains(changedAt)
                        && (probe.result() != PodProbe.Result.Refused
                                || change.cause().kind() == Kind.NotMasqueraded)
                : here.passage().end() == End.Delivered;
    }

    private Located lostBefore(Observation next) {
        Observation last = previous;
        boolean turned =
                last != null && last.passage().direction() != next.passage().direction();
        if (last != null && last.passage().end() == End.Delivered && !turned) {
            String address = Addresses.ipOf(probe.finalAddress()).getHostAddress();
            return at(
                    last,
                    Kind.BadRoute,
                    "it was delivered there and not passed on, since a local address or route covers its destination",
                    "`ip route show table local match %s` shows it. Find out what added it, and what answers there."
                            .formatted(address));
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
                .flatMap(node -> report(parts, node).stream())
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
        String way = last.passage().detail() == null ? "" : " " + last.passage().detail();
        String lost = turned
                ? "no reply came back"
                : "never arrived at " + next.passage().place();
        return at(
                last,
                Kind.PacketLost,
                "left %s%s, and %s%s".formatted(last.passage().place(), way, lost, unseen),
                last.passage().node().equals(next.passage().node()) && !turned
                        ? "Both are on one node. Check that route, and the bridge and interfaces between the two, with `ip -d link` and `bridge -d link`."
                        : "Check that route, and what lies between the two: a security group, a switch, a tunnel's port, or a source address check.");
    }

    /** A route to a pod range usually has that range's node as its gateway. */
    private Optional<String> otherGateway(Passage left, Passage awaited) {

        List<String> addresses = Stream.concat(backendPod.stream(), Stream.ofNullable(clientPod))
                .filter(pod -> awaited.node().equals(pod.getSpec().getNodeName()))
                .flatMap(pod -> pod.getStatus().getHostIPs().stream())
                .map(address -> address.getIp())
                .distinct()
                .toList();
        boolean elsewhere = !left.node().equals(awaited.node())
                && !addresses.isEmpty()
                && left.gateway() != null
                && !addresses.contains(left.gateway());
        return elsewhere
                ? Optional.of("the route's gateway %s is not %s, which is at %s"
                        .formatted(left.gateway(), awaited.node(), String.join(" and ", addresses)))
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
                    Cause.of(
                            Kind.ConnectionRefused,
                            "%s refused it".formatted(probe.finalAddress()),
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
        return new Located(seen.passage(), Cause.of(kind, what, advice));
    }
}
