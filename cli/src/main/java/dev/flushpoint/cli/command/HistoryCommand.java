package dev.flushpoint.cli.command;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.schedule.HistoryEntry;
import dev.flushpoint.api.schedule.ScheduleStatus;
import dev.flushpoint.cli.base.ExitCode;
import dev.flushpoint.cli.base.Experiments;
import dev.flushpoint.cli.history.StoredRuns;
import dev.flushpoint.cli.view.HistoryView;
import dev.flushpoint.cli.view.Terminal;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@CommandLine.Command(name = "history", description = "List a schedule's results, or every stored experiment's.")
public final class HistoryCommand extends ClusterCommand {
    @Parameters(arity = "0..1", paramLabel = "SCHEDULE", description = "An ExperimentSchedule's name.")
    private @Nullable String schedule;

    @Mixin
    private final Output output = new Output();

    @Override
    ExitCode run(KubernetesClient client) {
        if (schedule != null) {
            ScheduleStatus status = StoredRuns.schedule(client, schedule).getStatus();
            print(status.history(), HistoryView.state(status));
        } else {
            List<Experiment<?, ?>> all = new Experiments(client).all();
            List<HistoryEntry> ended = StoredRuns.entries(all);
            int running = all.size() - ended.size();
            print(ended, running == 0 ? List.of() : List.of("Not listed, because they have not ended: " + running));
        }
        return ExitCode.GOOD;
    }

    private void print(List<HistoryEntry> runs, List<String> notes) {
        output.print(runs);
        if (!output.forPeople()) {
            return;
        }
        Terminal terminal = output.terminal();
        if (runs.isEmpty()) {
            terminal.print("No run has ended yet.");
        } else {
            terminal.table(HistoryView.table(runs));
        }
        for (List<String> paragraph : List.of(HistoryView.causes(runs), notes)) {
            if (!paragraph.isEmpty()) {
                terminal.print("");
            }
            paragraph.forEach(line -> terminal.print(Text.printable(line)));
        }
    }
}
