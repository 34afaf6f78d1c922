package dev.flushpoint.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.flushpoint.api.registry.Kinds;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses MAIN = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.flushpoint.cli");

    @Test
    void packagesHaveNoCycle() {
        slices().matching("dev.flushpoint.(**)").should().beFreeOfCycles().check(MAIN);
    }

    @Test
    void onlyThePackageKindNamesAKindOfExperiment() {
        String[] kinds = Kinds.EXPERIMENTS.stream().map(Class::getPackageName).toArray(String[]::new);
        noClasses()
                .that()
                .resideOutsideOfPackage("..cli.kind")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(kinds)
                .check(MAIN);
    }

    @Test
    void sharedCodeNamesNoKindsClass() {
        noClasses()
                .that()
                .resideOutsideOfPackage("..cli.kind")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("..cli.kind")
                .check(MAIN);
    }
}
