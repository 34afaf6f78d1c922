package dev.flushpoint.api.diagnosis;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import dev.flushpoint.api.Names;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;

/** A diagnosis's whole result. It is cluster-scoped, so that no right within a namespace shows it. */
@Group(Names.GROUP)
@Version(Names.VERSION)
@JsonClassDescription(
        "A ServiceDiagnosis's result with the nodes' rules and other namespaces' names, which its own status leaves out. It is named by the diagnosis's UID, and deleted with it.")
@AdditionalPrinterColumn(name = "Diagnosis", jsonPath = ".metadata.annotations.flushpoint\\.dev/diagnosis")
@AdditionalPrinterColumn(name = "First-Broken-Hop", jsonPath = ".status.firstBrokenHop")
@AdditionalPrinterColumn(
        name = "Age",
        jsonPath = ".metadata.creationTimestamp",
        type = AdditionalPrinterColumn.Type.DATE)
public final class DiagnosisDetail extends CustomResource<Void, DiagnosisStatus> {
    private static final long serialVersionUID = 1L;
}
