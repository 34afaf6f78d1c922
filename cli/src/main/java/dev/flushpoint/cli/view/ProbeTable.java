package dev.flushpoint.cli.view;

import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ProbeResult;
import dev.flushpoint.results.RecordedTrial;
import dev.flushpoint.results.Table;
import dev.flushpoint.results.Wording;
import java.util.List;
import java.util.stream.Stream;

/** A trial's probes as a table, a row for each path. */
record ProbeTable(RecordedTrial trial) {
    /** A path was down if its failures fill this share of the time from the first to the last of them. */
    private static final double DOWN_FROM = 0.8;

    Table table() {
        return new Table(
                "",
                List.of("Path", "Failed", "Timeouts", "Refused", "Resets", "Wrong answers", "Outage"),
                trial.probes().stream().map(this::row).toList());
    }

    private List<String> row(ProbeResult probe) {
        String failed = Wording.share(probe.failures(), probe.sent());
        long wrong = probe.wrongResponder() + probe.httpErrors();
        return Stream.of(probe.path(), failed, probe.timeouts(), probe.refused(), probe.resets(), wrong, outage(probe))
                .map(String::valueOf)
                .toList();
    }

    /** A probe's outageMillis runs from its first failure to its last, however many attempts between them worked. */
    String outage(ProbeResult probe) {
        if (probe.sent() == 0) {
            return "not probed";
        }
        if (probe.failures() == 0) {
            return "none";
        }
        if (probe.outageMillis() == 0) {
            return "none: isolated failures";
        }
        // A busy agent skips attempts, so they can be further apart than the interval.
        long interval =
                trial.run().getSpec().probesOrDefault().intervalOrDefault().toMillis();
        double spacing = Math.max((double) interval, (double) trial.recording().lengthMillis() / probe.sent());
        String span = Durations.about(probe.outageMillis());
        return probe.failures() * spacing >= probe.outageMillis() * DOWN_FROM ? span : "intermittent over " + span;
    }

    /** Explains the words in these paths' names. */
    static Section.Facts key(List<ProbeResult> probes) {
        Stream<Fact> words = Stream.of(
                        probes.stream().map(ProbeResult::from).sorted().map(from -> fact(from, meaning(from))),
                        probes.stream().map(ProbeResult::to).sorted().map(to -> fact(to, meaning(to))),
                        probes.stream().map(ProbeResult::flow).sorted().map(flow -> fact(flow, meaning(flow))))
                .flatMap(Stream::distinct);
        return new Section.Facts("The paths", words.toList());
    }

    private static Fact fact(Enum<?> word, String meaning) {
        return new Fact(word.name(), meaning);
    }

    private static String meaning(ProbeResult.From from) {
        return switch (from) {
            case Host -> "From the node's own network.";
            case Pod -> "From a pod on the node.";
            case Witness -> "From another node, which was not touched.";
        };
    }

    private static String meaning(ProbeResult.To to) {
        return switch (to) {
            case ClusterIP -> "To the Service's cluster address.";
            case NodePort -> "To the Service's port on the node under test, as a load balancer would send.";
            case Backend -> "To a pod's own address. This is the control: it needs no Service rules.";
        };
    }

    private static String meaning(ProbeResult.Flow flow) {
        return switch (flow) {
            case NewTCP -> "A new TCP connection for each probe.";
            case HTTP -> "A new connection and a GET for each probe.";
            case HeldTCP -> "One TCP connection that was opened before the fault.";
            case UDP -> "One UDP flow from a fixed port, which began before the fault.";
            case NewUDP -> "A datagram from a new port for each probe, which must be answered.";
            case OneWayUDP -> "A datagram from a new port for each probe, to backends that never answer.";
            case KeepAlive -> "Requests on connections that are kept alive.";
        };
    }
}
