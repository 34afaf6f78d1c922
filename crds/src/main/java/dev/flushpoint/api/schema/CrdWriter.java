package dev.flushpoint.api.schema;

import dev.flushpoint.api.Kinds;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.ServiceDiagnosis;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.api.run.NodeRun;
import io.fabric8.crdv2.generator.CRDGenerator;
import io.fabric8.kubernetes.client.CustomResource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Writes each kind's CRD into the folder that is its argument. The generator's Maven plugin cannot post-process. */
public final class CrdWriter {
    private static final List<Class<? extends CustomResource<?, ?>>> KINDS =
            Stream.<Class<? extends CustomResource<?, ?>>>concat(
                            Kinds.EXPERIMENTS.stream(),
                            Stream.of(NodeRun.class, NodeDataplane.class, ServiceDiagnosis.class, NodeInspection.class))
                    .toList();

    private CrdWriter() {}

    @SuppressWarnings("unchecked") // The generator takes generic varargs.
    public static void main(String[] arguments) throws IOException {
        Path folder = Files.createDirectories(Path.of(arguments[0]));
        for (Class<? extends CustomResource<?, ?>> kind : KINDS) {
            new CRDGenerator()
                    .customResourceClasses(kind)
                    .withPostProcessor(new CrdFinisher(kind))
                    .inOutputDir(folder.toFile())
                    .generate();
        }
    }
}
