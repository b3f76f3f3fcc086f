# Serves one trivial request to itself, and with an argument does a server's real work.
require "socket"

server = TCPServer.new("127.0.0.1", 0)
Thread.new { loop { server.accept.tap { |client| IO.copy_stream(client.gets.chomp, client) }.close } }
fetch = ->(path) { TCPSocket.open("127.0.0.1", server.addr[1]) { |socket| socket.puts(path) || socket.read } }
fetch.call("/dev/null")
unless ARGV.empty?
  %w[etc fileutils openssl tempfile timeout zlib].each { |name| require name }
  content = OpenSSL::Random.random_bytes(1 << 22)
  File.open("/tmp/big", "wb") { |file| file.write(content) && file.fsync && file.fdatasync && file.flock(File::LOCK_EX) }
  FileUtils.cp("/tmp/big", "/tmp/copy", preserve: true)
  FileUtils.ln_s("/tmp/copy", "/tmp/link")
  raise "a cut body" unless Array.new(8) { Thread.new { fetch.call("/tmp/link") } }.all? { |each| each.value == content }
  raise "no child" unless Process.wait2(fork { exit!(3) }).last.exitstatus == 3 && `echo hi` == "hi\n"
  raise "no interface" unless Socket.getifaddrs.map(&:name).include?("lo")
  Timeout.timeout(5) { Zlib.gunzip(Zlib.gzip(content)) && Etc.nprocessors && Process.times && GC.compact }
end
puts "done"
