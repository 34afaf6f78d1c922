package dev.flushpoint.api.flush;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Figure;
import dev.flushpoint.api.Measurement;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Prediction;
import dev.flushpoint.api.ProxyInfo;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.kubernetes.model.annotation.Categories;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.ShortNames;
import io.fabric8.kubernetes.model.annotation.Version;
import org.jspecify.annotations.Nullable;

/** Removes kube-proxy's rules on a node and times the recovery. */
@Group(Names.GROUP)
@Version(Names.VERSION)
@ShortNames("rfe")
@Categories(Names.CATEGORY)
@JsonClassDescription(
        "Removes kube-proxy's rules on a node, times the outage against the sync period, and restores the node. It runs once, like a Job.")
@AdditionalPrinterColumn(name = "Flush", jsonPath = ".spec.flush")
@AdditionalPrinterColumn(name = "Node", jsonPath = ".status.nodes[0].name")
@AdditionalPrinterColumn(name = "Phase", jsonPath = ".status.phase")
@AdditionalPrinterColumn(name = "Verdict", jsonPath = ".status.verdict")
@AdditionalPrinterColumn(
        name = "Outage-ms",
        jsonPath = ".status.nodes[0].outageMillis",
        type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(name = "Sync-Period", jsonPath = ".status.nodes[0].proxy.syncPeriod")
@AdditionalPrinterColumn(name = "Repaired-By", jsonPath = ".status.nodes[0].recoveredBy")
@AdditionalPrinterColumn(
        name = "Age",
        jsonPath = ".metadata.creationTimestamp",
        type = AdditionalPrinterColumn.Type.DATE)
@AdditionalPrinterColumn(name = "Summary", jsonPath = ".status.summary", priority = 1)
public final class RuleFlushExperiment extends Experiment<RuleFlushSpec, FlushResult> {
    private static final long serialVersionUID = 1L;

    /** Covers one sync and the minSyncPeriod before it. */
    private static final long SYNC_MILLIS = 2_000;

    @Override
    protected Measurement measurementOf(FlushResult worst) {
        Long outage = worst.outageMillis();
        Figure figure = outage == null ? null : new Figure("outageMillis", outage, tolerance(worst), period(worst));
        return new Measurement(worst.name(), worst.proxy(), figure);
    }

    /** The wait for someone else's Service change has no bound, so any outage within the objective is ordinary. */
    private long tolerance(FlushResult result) {
        long precision = SYNC_MILLIS
                + 2 * getSpec().probesOrDefault().intervalOrDefault().toMillis();
        Long objective = result.objectiveMillis();
        return result.recoveryTrigger() == RecoveryTrigger.ServiceChange && objective != null
                ? Math.max(precision, objective)
                : precision;
    }

    /** The sync period, if the outage's length depends on where in that period the flush fell. */
    private static @Nullable Long period(FlushResult result) {
        Prediction prediction = result.prediction();
        ProxyInfo proxy = result.proxy();
        boolean healsByTimer = prediction != null
                && prediction.heals() == Prediction.Heals.WithinSyncPeriod
                && result.recoveryTrigger() != RecoveryTrigger.AutoRepair;
        return healsByTimer && proxy != null && proxy.syncPeriod() != null
                ? Durations.parse(proxy.syncPeriod()).toMillis()
                : null;
    }
}
