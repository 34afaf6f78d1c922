package dev.flushpoint.api.flush;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Names;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.kubernetes.model.annotation.Categories;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.ShortNames;
import io.fabric8.kubernetes.model.annotation.Version;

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
}
