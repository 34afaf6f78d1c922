package dev.flushpoint.api.diagnosis;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import dev.flushpoint.api.Names;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Categories;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.ShortNames;
import io.fabric8.kubernetes.model.annotation.Singular;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;

/** Checks the path to one Service, once. */
@Group(Names.GROUP)
@Version(Names.VERSION)
@Plural("servicediagnoses")
@Singular("servicediagnosis")
@ShortNames("sdx")
@Categories(Names.CATEGORY)
@JsonClassDescription(
        "Checks the path to one Service, names the first broken hop with evidence, and gives the fix. It repairs nothing, and runs once, like a Job.")
@AdditionalPrinterColumn(name = "Service", jsonPath = ".spec.service")
@AdditionalPrinterColumn(name = "Result", jsonPath = ".status.conditions[?(@.type==\"Complete\")].reason")
@AdditionalPrinterColumn(name = "First-Broken-Hop", jsonPath = ".status.firstBrokenHop")
@AdditionalPrinterColumn(
        name = "Age",
        jsonPath = ".metadata.creationTimestamp",
        type = AdditionalPrinterColumn.Type.DATE)
@AdditionalPrinterColumn(name = "Target", jsonPath = ".spec.target", priority = 1)
@AdditionalPrinterColumn(name = "Summary", jsonPath = ".status.summary", priority = 1)
public final class ServiceDiagnosis extends CustomResource<DiagnosisSpec, DiagnosisStatus> implements Namespaced {
    private static final long serialVersionUID = 1L;

    @Override
    protected DiagnosisStatus initStatus() {
        return DiagnosisStatus.pending(-1, List.of(), List.of());
    }
}
