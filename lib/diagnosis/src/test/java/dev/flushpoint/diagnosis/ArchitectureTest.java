package dev.flushpoint.diagnosis;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.registry.Kinds;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .withImportOption(location -> !location.contains("Test") && !location.contains("Sample"))
            .importPackages("dev.flushpoint.diagnosis");

    @Test
    void packagesHaveNoCycle() {
        slices().matching("dev.flushpoint.(**)").should().beFreeOfCycles().check(CLASSES);
    }

    @Test
    void theChecksUseNoApiClientOrFramework() {
        noClasses()
                .that()
                .resideOutsideOfPackage("..diagnosis.run")
                .should()
                .dependOnClassesThat()
                .haveNameMatching(
                        ".*\\.KubernetesClient|.*\\.client\\.dsl\\..*|(io\\.quarkus|io\\.javaoperatorsdk|jakarta)\\..*")
                .check(CLASSES);
    }

    @Test
    void noKindOfExperimentIsNamed() {
        for (var kind : Kinds.EXPERIMENTS) {
            noClasses()
                    .should()
                    .dependOnClassesThat()
                    .resideInAPackage(kind.getPackageName())
                    .check(CLASSES);
        }
    }

    @Test
    void onlyTheIpvsFindingNamesAProxyMode() {
        for (ProxyInfo.Mode mode : ProxyInfo.Mode.values()) {
            noClasses()
                    .that()
                    .doNotHaveSimpleName("KubeProxyRisk")
                    .should()
                    .accessField(ProxyInfo.Mode.class, mode.name())
                    .check(CLASSES);
        }
    }
}
