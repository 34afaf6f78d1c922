package dev.flushpoint.cli.view;

import static java.util.stream.Collectors.joining;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Passage;
import dev.flushpoint.api.diagnosis.PodProbe;
import dev.flushpoint.api.diagnosis.Trace;
import dev.flushpoint.cli.view.Terminal.Color;
import java.util.stream.Stream;

/** Prints a traced packet's way, with a line for each pod and node. */
record TraceView(Terminal terminal) {

    void print(Trace trace) {
        if (trace.passages().isEmpty()) {
            return;
        }
        PodProbe probe = trace.probe();
        terminal.print("\n"
                + terminal.paint(
                        Color.BOLD, "The way to %s %s/%s".formatted(probe.to(), probe.address(), probe.protocol())));
        int width = trace.passages().stream()
                .mapToInt(passage -> place(passage).length())
                .max()
                .orElseThrow();
        for (Passage passage : trace.passages()) {
            String direction = passage.direction() == Passage.Direction.Request ? "request" : "reply  ";
            // The trace ends with the passage that went wrong, even if the packet went on from there.
            boolean last = passage.equals(trace.passages().getLast());
            boolean sender = passage.equals(trace.passages().stream()
                    .filter(each -> each.direction() == passage.direction())
                    .findFirst()
                    .orElseThrow());
            String steps = Text.printable(String.join(" > ", passage.steps()));
            String end = switch (passage.end()) {
                case Left -> last ? terminal.paint(Color.RED, "FAILED") : "";
                case Delivered -> last ? "delivered > " + terminal.paint(Color.RED, "FAILED") : "delivered";
                case Stopped -> terminal.paint(Color.RED, "STOPPED");
                case NotSeen -> last ? terminal.paint(Color.RED, sender ? "NEVER SENT" : "NEVER ARRIVED") : "not seen";
            };
            String way = Stream.of(steps, end).filter(part -> !part.isEmpty()).collect(joining(" > "));
            terminal.print("  %s %s  %s"
                    .formatted(
                            direction,
                            place(passage) + " ".repeat(width - place(passage).length()),
                            way));
        }
    }

    private static String place(Passage passage) {
        return Text.printable(passage.pod() == null ? "node " + passage.node() : "pod " + passage.pod());
    }
}
