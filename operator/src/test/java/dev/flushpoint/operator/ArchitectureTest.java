package dev.flushpoint.operator;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMethodCall;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.api.registry.Kinds;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .withImportOption(location -> !location.contains("Test") && !location.contains("Runs.class"))
            .importPackages("dev.flushpoint.operator");

    @Test
    void packagesHaveNoCycle() {
        slices().matching("dev.flushpoint.(**)").should().beFreeOfCycles().check(CLASSES);
    }

    @Test
    void noKindIsNamedOutsideItsPackage() {
        for (var kind : Kinds.EXPERIMENTS) {
            String api = kind.getPackageName();
            String own = api.replace(".api.", ".operator.kind.");
            noClasses()
                    .that()
                    .resideOutsideOfPackage(own)
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(api, own)
                    .orShould()
                    .callMethodWhere(DescribedPredicate.describe(
                            "returns a type of " + api,
                            (JavaMethodCall call) -> call.getTarget()
                                    .getRawReturnType()
                                    .getPackageName()
                                    .equals(api)))
                    .check(CLASSES);
        }
    }

    @Test
    void noProxyModeIsNamed() {
        for (ProxyInfo.Mode mode : ProxyInfo.Mode.values()) {
            noClasses().should().accessField(ProxyInfo.Mode.class, mode.name()).check(CLASSES);
        }
    }

    @Test
    void thePlannerAndItsPartsHaveNoApiClient() {
        noClasses()
                .that()
                .resideInAPackage("..operator.experiment")
                .and()
                .haveNameNotMatching(".*\\.(ExperimentController|FaultQueue).*")
                .should()
                .dependOnClassesThat()
                .haveNameMatching(".*\\.(KubernetesClient|DirectApiClient)|.*\\.client\\.dsl\\..*")
                .check(CLASSES);
    }
}
