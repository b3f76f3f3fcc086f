// Serves one trivial request to itself, and with an argument does a server's real work.
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.*;
import java.util.stream.IntStream;

public class Server {
    static void check(boolean truth, String what) {
        if (!truth) throw new AssertionError(what);
    }

    static byte[] transfer(Path path) {
        try (var server = ServerSocketChannel.open().bind(new InetSocketAddress("127.0.0.1", 0));
             var client = SocketChannel.open(server.getLocalAddress())) {
            new Thread(() -> {
                try (var peer = server.accept(); var file = FileChannel.open(path)) {
                    for (long at = 0; at < file.size(); ) at += file.transferTo(at, file.size(), peer);
                } catch (Exception problem) {
                    problem.printStackTrace();
                }
            }).start();
            return Channels.newInputStream(client).readAllBytes();
        } catch (Exception problem) {
            throw new RuntimeException(problem);
        }
    }

    public static void main(String[] args) throws Exception {
        transfer(Path.of("/dev/null"));
        if (args.length > 0) {
            byte[] content = new byte[1 << 22];
            new java.security.SecureRandom().nextBytes(content);
            var watcher = FileSystems.getDefault().newWatchService();
            Path.of("/tmp").register(watcher, StandardWatchEventKinds.ENTRY_CREATE);
            Path big = Files.createFile(Path.of("/tmp/big")), copy = Path.of("/tmp/copy");
            try (var file = FileChannel.open(big, StandardOpenOption.READ, StandardOpenOption.WRITE); var lock = file.lock()) {
                file.write(new ByteBuffer[] {ByteBuffer.wrap(content)});
                file.force(true);
                file.map(FileChannel.MapMode.READ_WRITE, 0, content.length).load().force();
            }
            Files.copy(big, copy, StandardCopyOption.COPY_ATTRIBUTES);
            check(watcher.take() != null && Files.getFileStore(copy).getTotalSpace() > 0, "files");
            check(IntStream.range(0, 8).parallel().allMatch(i -> Arrays.equals(transfer(copy), content)), "a cut body");
            check(NetworkInterface.networkInterfaces().anyMatch(each -> each.getName().equals("lo")), "interfaces");
            check(NetworkInterface.getByName("lo").getMTU() > 0, "an interface");
            check(new ProcessBuilder("true").start().waitFor() == 0, "a child");
            Selector.open().wakeup().select();
            check(java.lang.management.ManagementFactory.getThreadMXBean().dumpAllThreads(true, true).length > 1, "threads");
            System.gc();
        }
        System.out.println("done");
    }
}
