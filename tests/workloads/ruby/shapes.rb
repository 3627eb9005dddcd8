# Ruby programs whose profiles are known in advance: shapes.rb SHAPE.... Each prints a line once it is warm.
require "zlib"

# A chain of thirty methods that differ in name.
1.upto(30) do |depth|
  callee = depth < 30 ? "descend#{depth + 1}(leaf, turns)" : "send(leaf, turns)"
  eval("def descend#{depth}(leaf, turns) = #{callee}")
end

def hot(turns)
  sum = i = 0
  sum = (sum * 31 + i) % 1009 while (i += 1) < 7 * turns # hot's line
end

def warm(turns)
  sum = i = 0
  sum = (sum * 31 + i) % 1009 while (i += 1) < 2 * turns
end

def cool(turns)
  sum = i = 0
  sum = (sum * 31 + i) % 1009 while (i += 1) < 1 * turns
end

def split
  turns = rand(5000..15_000) # or a round could keep step with the sampling timer
  descend1(:hot, turns)
  descend1(:warm, turns)
  descend1(:cool, turns)
end

def long_nap = sleep(0.075)
def short_nap = sleep(0.025)

def waits
  long_nap
  short_nap
end

module Shop
  module Counting
    def count
      "a match moves the method's entry" =~ /match/
      [2, 1].sort_by { hot(5000) || 0 } # the block's line
    end
  end

  class Till
    include Counting
    define_method(:数える) { count }

    def self.open
      Array.new(3) { |index| [index, index + 1].map(&:to_s).join(",").split(",").map(&:to_i).sum + index * 2 }
      Array.new(3) { |index| [index, index + 1].map(&:to_s).join(",").split(",").map(&:to_i).sum + index * 2 }
      [1, 2, 3].first(2).last(1).first.to_s.upcase.downcase.to_i.succ.pred.abs.to_s.size.to_s.size.to_s.size
      new.数える # the caller's line
    end
  end
end

# zlib lets go of the GVL, and then waits for every other thread's turn of 100 ms. So one call has to be long.
SLOW_TO_DEFLATE = Array.new(40_000) { rand(2) }.join

def names = Shop::Till.open
def through_c = Zlib::Deflate.deflate(SLOW_TO_DEFLATE, 9)
def fibers = Fiber.new { warm(20_000) }.resume
def recurse(depth) = depth.zero? ? cool(50_000) : recurse(depth - 1)
def deep = recurse(200)

def large = Array.new(7) { String.new(capacity: 30_000) }
def small = Array.new(9) { String.new(capacity: 10_000) }

def allocations
  large
  small
  sleep(0.002)
end

def repeat(shape)
  send(shape) while true
end

def parked = Queue.new.pop

def main
  ARGV.drop(1).each { |shape| Thread.new { repeat(shape) } }
  5.times { Thread.new { parked } }
  sleep(0.05)
  (ARGV[0] == "waits" ? 1 : 40).times { send(ARGV[0]) }
  puts "warm"
  $stdout.flush
  repeat(ARGV[0])
end

main
