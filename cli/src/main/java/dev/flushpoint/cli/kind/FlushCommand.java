package dev.flushpoint.cli.kind;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.auto.service.AutoService;
import dev.flushpoint.api.FlushKind;
import dev.flushpoint.api.flush.AcceptedTrigger;
import dev.flushpoint.api.flush.RuleFlushExperiment;
import dev.flushpoint.cli.command.ExperimentFlagsCommand;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

@AutoService(ExperimentFlagsCommand.class)
@CommandLine.Command(name = "flush", description = "Remove kube-proxy's rules on nodes, and time the recovery.")
public final class FlushCommand extends ExperimentFlagsCommand {
    @Option(names = "--flush", paramLabel = "WHAT", description = "${COMPLETION-CANDIDATES}. Default: Rules.")
    private FlushKind flush = FlushKind.Rules;

    @Option(
            names = "--recover-within",
            paramLabel = "TIME",
            description = "The longest outage that passes. Default: just over the sync period.")
    private @Nullable String recoverWithin;

    @Option(
            names = "--max-outage",
            paramLabel = "TIME",
            description = "When the agent repairs. Default: twice the objective.")
    private @Nullable String maxOutage;

    @Option(names = "--trials", paramLabel = "N", description = "How often to repeat the flush.")
    private @Nullable Integer trials;

    @Option(names = "--test-repair", description = "Let the agent's automatic repair act, and judge that.")
    private @Nullable Boolean testRepair;

    @Option(
            names = "--accept-healed-by",
            paramLabel = "TRIGGER",
            split = ",",
            description = "${COMPLETION-CANDIDATES}: judge a repair that this brought about against the objective.")
    private List<AcceptedTrigger> acceptHealedBy = new ArrayList<>();

    @Override
    public Class<?> kind() {
        return RuleFlushExperiment.class;
    }

    @Override
    protected void fill(ObjectNode spec) {
        spec.put("flush", flush.name())
                .put("recoverWithin", recoverWithin)
                .put("maxOutage", maxOutage)
                .put("trials", trials)
                .put("testRepair", testRepair);
        acceptHealedBy.forEach(
                trigger -> spec.withArrayProperty("acceptHealedBy").add(trigger.name()));
    }
}
