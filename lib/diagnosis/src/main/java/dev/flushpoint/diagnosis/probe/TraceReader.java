package dev.flushpoint.diagnosis.probe;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.Trace;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.probe.TraceWalk.Located;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Reads a diagnosis's trace. */
public final class TraceReader {
    private TraceReader() {}
    /**
     * @param client the pod that sent the probe, or its node
     * @param node where the fix is to be made
     */
    public record Result(Trace trace, String client, PodProbe asked, String node) {
        @Nullable
        public Cause cause() {
            return trace.cause();
        }

        public boolean isOf(ProbeResults.Seen seen) {
            return seen.client().equals(client) && seen.probe().equals(asked);
        }

        /** @param withClient false if the reader has named the client already */
        public String evidence(boolean withClient) {
            String from = withClient ? "from " + client + " " : "";
            return "%s (traced %sto %s %s/%s)"
                    .formatted(trace.ending(), from, asked.to(), asked.address(), asked.protocol());
        }

        public String remedy() {
            return requireNonNull(cause()).remedyOn(node);
        }
    }

    /** Empty if no packet was traced. {@link #whyNone} then says why. */
    public static Optional<Result> read(DiagnosisInput input) {

        return Optional.ofNullable(input.trace().sender())
                .filter(sender -> traceOf(sender).arrivalsAt().isEmpty())
                .flatMap(sender -> TraceWalk.report(input.trace().parts(), sender.node())
                        .filter(sent -> sent.probe().result() != PodProbe.Result.Withheld)
                        .map(sent -> result(input, sender, sent.probe())));
    }

    /** Empty unless it is one of these failures that was traced. */
    public static Optional<Result> read(DiagnosisInput input, List<ProbeResults.Seen> failures) {
        return read(input).filter(found -> failures.stream().anyMatch(found::isOf));
    }

    public static String whyNone(DiagnosisInput input) {
        NodeInspectionSpec sender = input.trace().sender();
        if (!input.trace().enabled()) {
            return "tracing is turned off by the chart's diagnosis.trace";
        }
        return sender == null || read(input).isPresent()
                ? "only one failure is traced, so fix the other first"
                : "%s did not trace: %s"
                        .formatted(
                                sender.node(), TraceWalk.failure(input.trace().parts(), sender.node()));
    }

    private static PacketSpec.TraceSpec traceOf(NodeInspectionSpec sender) {
        return requireNonNull(requireNonNull(sender.packets()).trace());
    }

    /** By node, the connections from outside that it followed. */
    public static SortedMap<String, List<TraceReport.Arrivals>> arrivals(DiagnosisInput input) {
        SortedMap<String, List<TraceReport.Arrivals>> byNode = new TreeMap<>();
        NodeInspectionSpec sender = input.trace().sender();
        if (sender != null && !traceOf(sender).arrivalsAt().isEmpty()) {
            input.trace()
                    .parts()
                    .forEach((node, part) ->
                            Optional.ofNullable(part.trace()).ifPresent(report -> byNode.put(node, report.arrivals())));
        }
        return byNode;
    }

    private static Result result(DiagnosisInput input, NodeInspectionSpec sender, PodProbe sent) {
        // Only the node that translates the address knows the backend.
        String entry = traceOf(sender).entry();
        PodProbe probe = Optional.ofNullable(entry)
                .flatMap(node -> TraceWalk.report(input.trace().parts(), node))
                .map(TraceReport::probe)
                .orElse(sent);
        PacketSpec packets = requireNonNull(sender.packets());
        String client =
                packets.client() == null ? sender.node() : packets.client().pod() + " on " + sender.node();
        PodProbe asked = traceOf(sender).probe();
        if (!probe.result().failed()) {
            Trace worked = new Trace(probe, List.of(), "every traced connection worked", null);
            return new Result(worked, client, asked, sender.node());
        }
        Optional<Pod> backend = input.podAt(probe.finalAddress()).filter(_ -> entry == null || probe.backend() != null);
        TraceWalk walk = new TraceWalk(
                input.trace().parts(),
                sender.node(),
                entry,
                probe,
                backend,
                input.clients().on(sender.node()).orElse(null));
        Located end = walk.follow();
        return new Result(walk.trace(end), client, asked, end.at().node());
    }
}
