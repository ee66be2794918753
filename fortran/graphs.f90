! Graphs.
module davit_graphs_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_graph_begin, davit_graph_end, davit_graph_launch, davit_graph_destroy

  procedure(c_on_handle), bind(C, name="davit_graph_begin") :: c_graph_begin
  procedure(c_on_two_handles), bind(C, name="davit_graph_launch") :: c_graph_launch
  procedure(c_on_handle), bind(C, name="davit_graph_destroy") :: c_graph_destroy

  interface
    integer(c_int) function c_graph_end(graph, stream) bind(C, name="davit_graph_end")
      import
      implicit none (type, external)
      type(davit_graph), intent(inout) :: graph
      integer(c_intptr_t), value, intent(in) :: stream
    end function c_graph_end
  end interface

contains

  subroutine davit_graph_begin(stream, stat, errmsg)
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_graph_begin(handle_of(stream)), stat, errmsg)
  end subroutine davit_graph_begin

  subroutine davit_graph_end(graph, stream, stat, errmsg)
    type(davit_graph), intent(inout) :: graph
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_graph_end(graph, handle_of(stream)), stat, errmsg)
  end subroutine davit_graph_end

  subroutine davit_graph_launch(graph, stream, stat, errmsg)
    type(davit_graph), intent(in) :: graph
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_graph_launch(graph%handle, handle_of(stream)), stat, errmsg)
  end subroutine davit_graph_launch

  subroutine davit_graph_destroy(graph, stat, errmsg)
    type(davit_graph), intent(inout) :: graph
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call destroy(c_graph_destroy, graph%handle, stat, errmsg)
  end subroutine davit_graph_destroy

end module davit_graphs_m
