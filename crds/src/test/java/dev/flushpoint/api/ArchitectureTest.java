package dev.flushpoint.api;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.NodeRunStatus;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses TYPES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            // A generated builder names whatever its record does.
            .withImportOption(location -> !location.contains("Builder"))
            .importPackages("dev.flushpoint.api");

    @Test
    void packagesHaveNoCycle() {
        slices().matching("dev.flushpoint.(**)").should().beFreeOfCycles().check(TYPES);
    }

    @Test
    void onlyThreeSharedTypesNameAKind() {
        for (var kind : Kinds.EXPERIMENTS) {
            noClasses()
                    .that()
                    .resideOutsideOfPackage(kind.getPackageName())
                    .and()
                    .doNotBelongToAnyOf(Kinds.class, NodeRunSpec.class, NodeRunStatus.class)
                    .should()
                    .dependOnClassesThat()
                    .resideInAPackage(kind.getPackageName())
                    .check(TYPES);
        }
    }
}
