package dev.flushpoint.cli.view;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.ExperimentStatus;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.ProbeHistory;
import dev.flushpoint.cli.view.Terminal.Color;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;

/** Draws each path's probe history as one line on a terminal. */
public final class LiveView {
    static final String KEY = ". works, + some fail, x all fail, _ no probe";

    private static final int ROWS = 16;

    private LiveView() {}

    /** The status's summary. While it states when the fault ends, it adds that the outage can last longer. */
    public static String summary(ExperimentStatus<?> status) {
        String summary = requireNonNullElse(status.summary(), "Waiting for the operator.");
        boolean faultInPlace = status.condition(ConditionType.Restored)
                .filter(restored -> restored.reason().equals(Reason.FaultInjected.name()))
                .isPresent();
        return faultInPlace ? summary + " Undoing it takes time, so an outage can last longer." : summary;
    }

    /** The lines to draw. Nodes that are still running come before completed nodes. */
    public static List<String> lines(List<NodeRun> runs, Terminal terminal) {
        List<String> lines = new ArrayList<>();
        List<NodeRun> recorded = runs.stream()
                .filter(each -> !each.getStatus().recordings().isEmpty())
                .sorted(Comparator.comparing(each -> each.getStatus().phase() == Phase.Completed))
                .toList();
        int left = recorded.size();
        for (NodeRun run : recorded) {
            ProbeHistory recording = run.getStatus().recordings().getLast();
            if (!lines.isEmpty() && lines.size() + recording.lanes().size() >= ROWS) {
                lines.add(terminal.paint(Color.FAINT, "Nodes that are not drawn: " + left));
                break;
            }
            left--;
            int label = 1;
            int longest = 1;
            for (ProbeHistory.PathHistory path : recording.lanes()) {
                label = Math.max(label, path.path().length());
                longest = Math.max(longest, path.cells().length());
            }
            String row = "  %-" + label + "s %s";
            int merged = Math.max(1, Math.ceilDiv(longest, Math.max(10, terminal.width() - label - 4)));
            String key = Durations.about(recording.cellMillis() * merged) + " a mark: " + KEY;
            lines.add(terminal.paint(Color.BOLD, run.getSpec().node()) + "  " + terminal.paint(Color.FAINT, key));
            for (ProbeHistory.PathHistory path : recording.lanes()) {
                lines.add(row.formatted(Text.printable(path.path()), paint(shrink(path.cells(), merged), terminal)));
            }
        }
        return lines;
    }

    /** Merges every {@code factor} cells into one. A merged cell shows any failure among them. */
    static String shrink(String cells, int factor) {
        StringBuilder fewer = new StringBuilder();
        for (int at = 0; at < cells.length(); at += factor) {
            String group = cells.substring(at, Math.min(cells.length(), at + factor))
                    .replace(String.valueOf(ProbeHistory.IDLE), "");
            long kinds = group.chars().distinct().count();
            fewer.append(kinds == 0 ? ProbeHistory.IDLE : kinds == 1 ? group.charAt(0) : ProbeHistory.MIXED);
        }
        return fewer.toString();
    }

    private static String paint(String cells, Terminal terminal) {
        return TimelineSvg.RUN
                .matcher(cells)
                .results()
                .map(run -> terminal.paint(
                        switch (run.group().charAt(0)) {
                            case ProbeHistory.UP -> Color.GREEN;
                            case ProbeHistory.DOWN -> Color.RED;
                            case ProbeHistory.MIXED -> Color.YELLOW;
                            default -> Color.FAINT;
                        },
                        run.group()))
                .collect(Collectors.joining());
    }
}
