package dev.flushpoint.agent;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses AGENT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.flushpoint.agent");

    @Test
    void onlyLinuxMakesForeignCalls() {
        noClasses()
                .that()
                .resideOutsideOfPackage("..linux..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("java.lang.foreign..")
                .check(AGENT);
    }

    @Test
    void nothingStartsAProcessThroughJava() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(ProcessBuilder.class, Process.class)
                .check(AGENT);
    }

    @Test
    void onlyRunAndWatchKnowTheKubernetesClient() {
        noClasses()
                .that()
                .resideOutsideOfPackages("..agent.run..", "..agent.watch..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.fabric8..")
                .check(AGENT);
    }
}
