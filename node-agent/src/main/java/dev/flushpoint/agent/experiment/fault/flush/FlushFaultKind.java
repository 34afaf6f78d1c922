package dev.flushpoint.agent.experiment.fault.flush;

import static java.util.Objects.requireNonNull;

import com.google.auto.service.AutoService;
import dev.flushpoint.agent.experiment.fault.FaultContext;
import dev.flushpoint.agent.experiment.fault.FaultKind;
import dev.flushpoint.agent.experiment.fault.Task;
import dev.flushpoint.agent.experiment.fault.UndoRecord;
import dev.flushpoint.api.flush.FlushRunSpec;
import dev.flushpoint.api.node.Incident;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.dataplane.rules.Difference;
import dev.flushpoint.dataplane.rules.FlushScope;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The agent's side of a RuleFlushExperiment. */
@AutoService(FaultKind.class)
public final class FlushFaultKind implements FaultKind {
    @Override
    public Class<FlushRunSpec> specType() {
        return FlushRunSpec.class;
    }

    @Override
    public Task preflight(FaultContext context) {
        return new FlushTask(requireNonNull(context.spec().flush()), context);
    }

    @Override
    public Optional<Class<? extends UndoRecord>> undoType() {
        return Optional.of(FlushUndo.class);
    }

    /** With no dump there is nothing to restore, so this comes down to a forced full sync. */
    @Override
    public Optional<UndoRecord> undoWithoutJournal() {
        return Optional.of(new FlushUndo(null, null, FlushScope.Kind.Everything, Set.of(), Map.of()));
    }

    @Override
    public boolean explains(NodeRunSpec spec, Incident.Cause cause, Difference difference) {
        if (cause != Incident.Cause.RulesLost) {
            return cause == Incident.Cause.ProxyStalled;
        }
        return switch (requireNonNull(spec.flush()).flush()) {
            case Service -> spec.service().qualifiedName().equals(difference.service());
            case Hooks -> difference.kind() == Difference.Kind.HOOK || difference.kind() == Difference.Kind.OPTION;
            case Filter ->
                (difference.kind() == Difference.Kind.HOOK && !difference.cutsEveryService())
                        || difference.kind() == Difference.Kind.OPTION;
            case Rules, Everything -> true;
        };
    }

    @Override
    public boolean testsRepair(NodeRunSpec spec) {
        return requireNonNull(spec.flush()).leavesRepairOn();
    }
}
