package dev.flushpoint.diagnosis.probe;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Cause;
import dev.flushpoint.api.diagnosis.OutsideView;
import dev.flushpoint.api.diagnosis.Trace;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.request.Addresses;
import java.net.InetAddress;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.stream.Collectors;

/**
 * A connection from outside that failed on the node where it arrived, while the plugin's requests were failing.
 *
 * @param certain whether its source is known to be on the client's way. A firewall also drops strangers' connections.
 */
public record LostArrival(String node, TraceReport.Arrivals arrivals, boolean certain) {
    public static Optional<LostArrival> in(DiagnosisInput input) {
        SortedMap<String, List<TraceReport.Arrivals>> all = TraceReader.arrivals(input);
        Set<String> known = all.values().stream()
                .flatMap(List::stream)
                .filter(each -> each.failed() < each.count())
                .map(TraceReport.Arrivals::source)
                .collect(Collectors.toCollection(HashSet::new));
        Optional.ofNullable(input.request().outside()).map(OutsideView::source).ifPresent(known::add);
        return all.entrySet().stream()
                .flatMap(node -> node.getValue().stream()
                        .filter(each -> each.failure() != null)
                        .map(each -> new LostArrival(
                                node.getKey(),
                                each,
                                Addresses.among(each.source(), known)
                                        || InetAddress.ofLiteral(each.source()).isSiteLocalAddress())))
                .max(Comparator.comparing(LostArrival::certain).thenComparingInt(lost -> lost.arrivals.failed()));
    }

    public Trace trace() {
        return requireNonNull(arrivals.failure());
    }

    public Cause cause() {
        return requireNonNull(trace().cause());
    }

    public String text() {
        return "%d of %s that came from %s to %s at %s failed"
                .formatted(
                        arrivals.failed(),
                        Text.count(arrivals.count(), "connection"),
                        arrivals.source(),
                        node,
                        trace().probe().address());
    }
}
